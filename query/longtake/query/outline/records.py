"""The parts of an outline, as they are stored and as `read_outline` returns them."""

from dataclasses import dataclass
from typing import Literal

from longtake.core.schema.base import Record
from longtake.query.schemas.summaries import ExcerptSource, ProgrammeKind

ChapterKind = Literal["programme", "advert", "credits"]


class Division(Record):
    """The start of a chapter."""

    time: float
    kind: ChapterKind = "programme"
    starts_programme: bool = False


class Extract(Record):
    """Words that were said or shown, or the subject of a scene's caption, with their times."""

    start: float
    end: float
    text: str
    source: ExcerptSource


class OutlineChapter(Record):
    start: float
    end: float
    kind: ChapterKind
    heading: Extract | None = None
    """Where the title comes from. None if nothing in the chapter can be trusted to name it."""
    card_size: float = 0
    """If the heading is a title card, the size of its letters as a share of the picture."""
    digest: list[Extract] = []
    """The few sentences that best stand for the chapter, in time order."""

    @property
    def title(self) -> str:
        if self.heading:
            return self.heading.text
        return "Untitled" if self.kind == "programme" else self.kind.capitalize()


@dataclass(frozen=True)
class OutlineProgramme:
    """A programme, or the part of one between two breaks, or a break of adverts."""

    kind: ProgrammeKind
    title: str | None
    chapters: list[OutlineChapter]

    @property
    def start(self) -> float:
        return self.chapters[0].start

    @property
    def end(self) -> float:
        return self.chapters[-1].end
