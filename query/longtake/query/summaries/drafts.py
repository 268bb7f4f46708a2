"""The title and text of a chapter or a digest, and how they are put together with no model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from longtake.core.text.times import clock
from longtake.query.outline.records import OutlineChapter
from longtake.query.schemas.summaries import Method

_MAX_IN_DIGEST = 8


@dataclass(frozen=True)
class Draft:
    start: float
    end: float
    title: str
    text: str
    """The summary's text. It is empty if the footage has no caption or words."""
    method: Method

    @property
    def seconds(self) -> float:
        return self.end - self.start


def extract_chapter(chapter: OutlineChapter) -> Draft:
    """Set out a chapter's extracts as a text: what is seen, then what is said, then its heading."""
    sentences = [_with_full_stop(each.text) for each in chapter.digest if each.source == "caption"]
    if said := [f'"{each.text}"' for each in chapter.digest if each.source == "speech"]:
        sentences += ["Said:", *said]
    if chapter.heading and chapter.heading.source == "text":
        sentences.append(f'On screen: "{chapter.heading.text}"')
    return Draft(chapter.start, chapter.end, chapter.title, " ".join(sentences), "extracted")


def extract_digest(chapters: Sequence[Draft]) -> Draft:
    """Make a digest that lists the chapters' titles: at most one for each eighth of the range."""
    start, end = chapters[0].start, chapters[-1].end
    described = [draft for draft in chapters if draft.text]
    if len(described) > _MAX_IN_DIGEST:
        longest_in = {
            int(_MAX_IN_DIGEST * ((draft.start + draft.end) / 2 - start) / (end - start)): draft
            for draft in sorted(described, key=lambda draft: draft.seconds)
        }
        described = [longest_in[part] for part in sorted(longest_in)]
    listed = " ".join(f"{draft.title} ({clock(draft.start)})." for draft in described)
    longest = max(described or chapters, key=lambda draft: draft.seconds)
    return Draft(
        start, end, longest.title, longest.text if len(described) == 1 else listed, "extracted"
    )


def _with_full_stop(sentence: str) -> str:
    return f"{sentence}." if re.search(r"\w\)?$", sentence) else sentence
