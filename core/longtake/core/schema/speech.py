"""What HEAR stores. A change here is a change of the archive's format."""

from typing import Literal, NamedTuple

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Blob, Note, Record, time_key

# A quoted phrase may run over from earlier lines by this many words, unless a pause ends it.
MAX_PHRASE_WORDS = 24
PHRASE_PAUSE_SECONDS = 3.0


class Word(NamedTuple):
    start: float
    end: float
    text: str
    """With the space before it, in a language that has one."""

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


class Line(Record):
    """A sentence, or as much of one as is said without a long pause."""

    words: list[Word]
    source: Literal["subtitles", "model"]
    """What timed it. A line that the model heard may still be spelt as its subtitles are."""
    language: str | None
    vector: Blob
    known_at: float
    follows: Word | None = None
    """In a hearing of subtitles, the earlier window's word from which the sentence goes on."""
    cued: list[float] = []
    """When each phrase that subtitles gave it starts, on their own clock."""

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip()

    @property
    def id(self) -> str:
        return time_key(self.start)


class SpeechResult(Record):
    """HEAR's result for one window. A model's lines run on into the margins."""

    text_model: str
    start: float
    end: float
    lines: list[Line]
    wordless: Ranges = []
    """Where, between `start` and `end`, a voice gave no words."""
    notes: list[Note] = []
