"""Gives the labels their times in a built newscast, and XQuAD's labels their words."""

import re
from bisect import bisect_right
from pathlib import Path

from benchmarks.newscast import xquad
from benchmarks.support.labels import Row, rows_of

SOURCES = Path(__file__).parent / "labels"
HALVES = ("dev", "unseen")
_PLACE = re.compile(
    r"(?P<id>\S+)(?P<shot> shot)?(?: (?P<first>\d+)(?:-(?P<last>\d+))?)?"
    r"(?: from (?P<since>[\d.]+) to (?P<until>[\d.]+))?"
)


class Labeller:
    def __init__(self, folder: Path, passages: Path) -> None:
        self._passages = passages
        self._script, self._shots = rows_of(folder, "script"), rows_of(folder, "pictures")
        self._outline = {row["id"]: row for row in rows_of(folder, "outline")}

    def span(self, place: str) -> list[float]:
        """Return the span of a story or a part (`bees`), or of a piece of a story.

        A piece is sentences (`bees 2`, `bees 2-3`), or shots (`bees shot 1`), or some seconds
        from the start of either (`bees shot 1 from 0 to 4`).
        """
        match = _PLACE.fullmatch(place)
        if not match:
            raise ValueError(f"{place!r} is not a place in the newscast")
        first = last = self._outline[match["id"]]
        if match["first"]:
            rows = self._shots if match["shot"] else self._script
            numbered = {row["number"]: row for row in rows if row["story"] == match["id"]}
            first = numbered[int(match["first"])]
            last = numbered[int(match["last"] or match["first"])]
        if match["since"]:
            return [round(first["start"] + float(match[edge]), 2) for edge in ("since", "until")]
        return [first["start"], last["end"]]

    def queries(self, half: str) -> list[Row]:
        return [
            {"query": row["query"], "kind": row["kind"], "spans": list(map(self.span, row["at"]))}
            for row in rows_of(SOURCES, f"search.{half}")
        ]

    def questions(self, half: str) -> list[Row]:
        return [
            {
                "id": f"{half}-{number:03}",
                "kind": row["kind"],
                "language": row.get("language", "en"),
            }
            | (self._from_xquad(row) if "xquad" in row else self._ours(row))
            for number, row in enumerate(rows_of(SOURCES, f"questions.{half}"), 1)
        ]

    def _ours(self, row: Row) -> Row:
        spans = [self.span(place) for place in row.get("at", [])]
        answers = row.get("answers", [])
        if row["kind"] == "moment":
            answers = ["{}:{:02}".format(*divmod(int(start), 60)) for start, _ in spans]
        question = {"question": row["question"], "answers": answers, "spans": spans}
        if "during" in row:
            question["since"], question["until"] = self.span(row["during"])
        return question | {"source": "model-labelled"}

    def _from_xquad(self, row: Row) -> Row:
        english = xquad.questions(self._passages, "en")[row["xquad"]]
        asked = xquad.questions(self._passages, row.get("language", "en"))[row["xquad"]]
        sentences = [each for each in self._script if each["source"] == english.passage]
        starts = xquad.sentence_starts(english.context)
        first, last = (
            sentences[bisect_right(starts, english.answer_start + offset) - 1]
            for offset in (0, len(english.answer) - 1)
        )
        return {
            "question": asked.text,
            "answers": list(dict.fromkeys([english.answer, asked.answer])),
            "spans": [[first["start"], last["end"]]],
            "source": "xquad",
        }
