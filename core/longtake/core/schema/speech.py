"""Speech as timed words: the speech stage's stored results, and users' corrections of them."""

from collections.abc import Iterable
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
    """The word, with the space before it in a language that has spaces."""

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


class Line(Record):
    """A sentence, or as much of one as is said without a long pause."""

    words: list[Word]
    source: Literal["subtitles", "model"]
    """Where the line's times came from. A line timed by the model may use subtitles' spelling."""
    language: str | None
    vector: Blob
    known_at: float
    follows: Word | None = None
    """If the line continues a subtitled sentence from the previous window, the word before it."""
    cued: list[float] = []
    """The start times that the subtitles give for the phrases in this line."""

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def text(self) -> str:
        return text_of(self.words)

    @property
    def id(self) -> str:
        return time_key(self.start)


class SpeechResult(Record):
    """HEAR's result for one window. The model's lines may extend into the window's margins."""

    text_model: str
    start: float
    end: float
    lines: list[Line]
    wordless: Ranges = []
    """The ranges of the window in which a voice was detected but no words were recognised."""
    notes: list[Note] = []


class CorrectionEntry(Record):
    """An entry of a stream's log of corrections: a correction, or the undoing of one."""

    start: float
    end: float
    """The correction takes the place of whatever a model hears in this range."""
    line: str
    """Its key in the index. A later correction of the same line has the same one."""
    file: str | None = None
    """Names the file of its `Correction`. None for an undo."""
    undoes: int | None = None
    writer: str
    """A random id, so that a writer can recognise its own entry if S3's reply is lost."""


class CorrectionSnapshot(Record):
    entries: list[CorrectionEntry]


class Correction(Record):
    """A sentence as a user has corrected it."""

    words: list[Word]
    """Empty if the user said that nothing was said."""
    heard: list[Word]
    """The words that a model or the subtitles gave, before any correction."""
    was: str
    """The sentence just before this correction."""
    beside: list[str]
    """What others said at the same time, as on another track. The correction leaves that alone."""
    source: Literal["subtitles", "model"]
    language: str | None
    known_at: float
    vectors: dict[str, Blob]
    """The sentence's vector, by the name of each text model that has embedded it."""

    @property
    def text(self) -> str:
        return text_of(self.words)


def text_of(words: Iterable[Word]) -> str:
    return "".join(word.text for word in words).strip()
