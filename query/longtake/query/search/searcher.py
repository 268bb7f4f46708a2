"""One ranking over frames, captions, speech and text on screen."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from PIL.Image import Image

from longtake.core.errors import InputError
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.text.folding import folded_words
from longtake.query.entities.name_matching import windows_with_names
from longtake.query.reading.scenes import SceneReader
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import Signal
from longtake.query.schemas.search import Hit
from longtake.query.search.candidates import CandidateHit, CandidateHits, play_from, words_start
from longtake.query.search.names import QueryNames
from longtake.query.search.occurrences import POINTS, occurrences
from longtake.query.search.parsing import parse_query
from longtake.query.search.passages import overlaps
from longtake.query.search.range_edges import INSTANT, LONGEST_RUN_SECONDS, is_shown_after
from longtake.query.search.signals import SignalMatch, SignalScorer, without_repeats

# A long scene may have dozens of vectors, and they make one hit.
_FRAMES_PER_HIT = 30
_PASSAGES_PER_HIT = 3
# Shortlists are never shorter than for this many hits, so that `k` does not change the order.
_MIN_DEPTH = 10
_OCCURRENCES_PER_HIT = 20
MAX_PHRASES = 8
# Any picture of people is somewhat like "he tells her to leave".
_REPORT_DOUBT = 2.0


class Searcher:
    def __init__(self, index: Index, models: Models, windows: Sequence[Window]) -> None:
        self._index = index
        self._clues = SignalScorer(index, models, windows)
        self._windows = {window.stream.id: window for window in windows}
        self._readers = {window.stream.id: SceneReader(index, window) for window in windows}

    def run(
        self,
        text: str | None,
        image: Image | None,
        signals: Sequence[Signal],
        k: int,
        *,
        for_question: bool = False,
    ) -> list[Hit]:
        """Return the best moments. For a question they are whole scenes, and need not quote it."""
        depth, wanted = max(k, _MIN_DEPTH), signals or get_args(Signal)
        verbal = [signal for signal in dict.fromkeys(wanted) if signal != "visual"]
        phrasing, names = (
            parse_query(text or ""),
            self._names(text if "caption" in wanted else None),
        )
        plain = names.plain_text or text
        moments = CandidateHits(self._windows, self._readers)
        shortlist = depth * _PASSAGES_PER_HIT
        if "visual" in wanted:
            frames = self._clues.visual(plain, image, depth * _FRAMES_PER_HIT)
            if phrasing.reports_speech and "speech" in wanted:
                frames = [replace(each, points=each.points - _REPORT_DOUBT) for each in frames]
            moments.add(self._inside(frames), shortlist)
        for signal in verbal if text else ():
            asked = parse_query(plain) if plain and signal == "caption" else phrasing
            moments.add(self._inside(self._clues.verbal(signal, asked, shortlist)), shortlist)
            quoted = self._occurrences(
                signal, phrasing.phrases, names, depth * _OCCURRENCES_PER_HIT
            )
            moments.add(list(without_repeats(quoted)) if signal == "text" else quoted, len(quoted))
        moments.add(self._inside(names.clues(depth * _OCCURRENCES_PER_HIT)), shortlist)
        found = moments.all()
        names.favour(found, self._readers)
        lacks_phrases = False
        if not for_question and len(phrasing.phrases) < 2:
            found = [part for each in found for part in each.parts()]
        if not for_question and verbal and phrasing.phrases:
            whole = [each for each in found if len(each.phrases) == len(phrasing.phrases)]
            found, lacks_phrases = whole or found, not whole
        found.sort(key=lambda each: (-each.score, self._name(each.stream), each.time))
        hits = [self._hit(each, weak=lacks_phrases or each.score < 0) for each in found[:k]]
        if for_question:
            return hits
        return [
            self._holding(hit, each, sentences=True)
            for hit, each in zip(hits, found[:k], strict=True)
        ]

    def all_occurrences(self, text: str, signals: Sequence[Signal], limit: int) -> list[Hit]:
        """Return each occurrence of the quoted phrases, or else of all the words, in time order."""
        phrasing = parse_query(text)
        if not (phrases := phrasing.phrases or list(filter(None, [folded_words(text)]))):
            raise InputError("there is no word to list the occurrences of; give some")
        names = self._names(text if "caption" in signals else None)
        clues = [
            clue
            for signal in dict.fromkeys(signals or ("speech", "text"))
            for clue in self._occurrences(signal, phrases, names, limit)
        ]
        clues.sort(key=lambda clue: (self._name(clue.stream), clue.start, clue.signal))
        moments = CandidateHits(self._windows, self._readers)
        hits, around = [], None
        for clue in clues[:limit]:
            if not (
                around and around.stream == clue.stream and around.start <= clue.time < around.end
            ):
                around = moments.around(clue)
            moment = CandidateHit(clue.stream, clue.start, clue.end, around.scene)
            moment.take(clue)
            hits.append(self._holding(self._hit(moment, weak=False), moment, sentences=False))
        return hits

    def without_names(self, text: str) -> str:
        """Put a plain noun in place of each name."""
        return self._names(text).plain_text

    def _names(self, text: str | None) -> QueryNames:
        windows = (
            windows_with_names(self._index, list(self._windows.values()), text) if text else []
        )
        return QueryNames(self._index, windows, text or "")

    def _occurrences(
        self, signal: Signal, phrases: list[list[str]], names: QueryNames, limit: int
    ) -> list[SignalMatch]:
        if len(phrases) > MAX_PHRASES:
            raise InputError(f"a query can quote at most {MAX_PHRASES} phrases; leave some out")
        windows = list(self._windows.values())
        clues: list[SignalMatch] = []
        for number, phrase in enumerate(phrases):
            found = occurrences(self._index, windows, signal, phrase, limit)
            if signal == "caption":
                found = list(dict.fromkeys([*found, *names.quoted(phrase, POINTS[signal], limit)]))
            clues += (replace(clue, phrase=number) for clue in found)
        return self._inside(clues)

    def _inside(self, clues: list[SignalMatch]) -> list[SignalMatch]:
        """Keep each clue's moment within its window: a line or a text may have begun before."""
        kept = []
        for clue in clues:
            window = self._windows[clue.stream]
            start, end = window.trim(clue.start, clue.end)
            if not overlaps(clue.start, clue.end, window.trim(0, math.inf)) or start > end:
                continue
            is_earlier_text = clue.signal == "text" and clue.time < start
            if is_earlier_text and not is_shown_after(self._index, window, clue.end, start):
                continue
            time = max(start, min(clue.time, round(end - INSTANT, 3)))
            kept.append(clue if time == clue.time else replace(clue, time=time))
        return kept

    def _name(self, stream: str) -> str:
        return self._windows[stream].stream.name

    def _hit(self, moment: CandidateHit, *, weak: bool) -> Hit:
        window, matched = self._windows[moment.stream], moment.matched
        start, end = window.trim(moment.start, moment.end)
        scenes = [moment.scene] if moment.scene else []
        captions = self._readers[moment.stream].captions.of(scenes)
        return Hit(
            stream=window.stream.name,
            start=start,
            end=end,
            time=moment.time,
            play_from=max(_opening(moment, start), window.progress.expired.everything.time),
            wall_clock=window.wall_clock(moment.time),
            score=round(moment.score, 3),
            matched=[clue.signal for clue in matched],
            caption=next((each.brief for each in captions.values()), None),
            quote=_quote(moment),
            weak=weak,
        )

    def _holding(self, hit: Hit, moment: CandidateHit, *, sentences: bool) -> Hit:
        """Widen a hit to the words that matched, which may run over a cut or the range's edge."""
        window, start, end = self._windows[moment.stream], hit.start, hit.end
        for clue in moment.spoken:
            first, last = (
                window.trim(*clue.sentence) if sentences and clue.sentence else (start, end)
            )
            start, end = min(start, first, clue.start), max(end, last, clue.end)
        start = max(start, window.progress.expired.everything.time)
        return hit.model_copy(update={"start": start, "end": min(end, window.known_by)})


def _opening(moment: CandidateHit, start: float) -> float:
    """Return the time just before its match. `start` is that of its scene, within the range."""
    lead, spoken = moment.lead, moment.spoken
    if lead.signal == "speech":
        return play_from(words_start(spoken[0]))
    # A frame is taken part-way through its run of alike pictures.
    earliest = moment.time - LONGEST_RUN_SECONDS / 2 if lead.signal == "visual" else lead.start
    seen = max(start, play_from(earliest))
    return min([seen, *(play_from(words_start(each)) for each in spoken)])


def _quote(moment: CandidateHit) -> str | None:
    if len(spoken := moment.spoken) > 1:
        return " \u2026 ".join(dict.fromkeys(each.quote or "" for each in spoken))
    return next((clue.quote for clue in moment.matched if clue.quote), None)
