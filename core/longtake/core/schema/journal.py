"""The reducer's decisions about one stream, numbered in the order that they were made."""

from typing import Literal

from pydantic import Field

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note, Record
from longtake.core.schema.entities import Entity, MergeCandidate
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.retention import RetentionNotice
from longtake.core.schema.scans import FrameChange, Scene
from longtake.core.schema.speech import Line, Word

Sense = Literal["hear", "read"]
SENSES: tuple[Sense, ...] = ("hear", "read")
Shortfall = Literal[
    "scan_failed",
    "caption_failed",
    "caption_skipped",
    "hear_failed",
    "hear_skipped",
    "read_failed",
    "read_skipped",
]


class Recipe(Record):
    """A way of running a stage. `key` names its results, and changes with a model or a prompt."""

    key: str
    model: str
    """The model of the vectors that the results carry."""


class Plan(Record):
    scan: Recipe
    caption: Recipe | None
    hear: Recipe | None = None
    read: Recipe | None = None
    declined: list[Sense] = []
    """What the user left out, as opposed to what longtake could not yet do."""
    captions_take_words: bool = False

    def recipe(self, stage: str) -> Recipe | None:
        return self.recipes().get(stage)

    def includes(self, recipe: str) -> bool:
        return any(each.key == recipe for each in self.recipes().values())

    def recipes(self) -> dict[str, Recipe]:
        return {stage: each for stage, each in self if isinstance(each, Recipe)}


class OpenScene(Record):
    """The scene still running at the end of a clip, with the frames that await a decision."""

    start: float
    cut: bool
    novelty: float = 0
    decided: list[FrameChange] = Field(default_factory=list)
    undecided: list[FrameChange] = Field(default_factory=list)


class Planned(Record):
    """Work is wanted in this way from here on, and what failed or was skipped is wanted again."""

    kind: Literal["planned"] = "planned"
    plan: Plan
    replaces: list[Sense] = []
    """What the last model found of these goes at once. Only format 2 wrote this."""
    gaps: Ranges = []
    """Those that the state no longer lists."""


class ClipReduced(Record):
    kind: Literal["clip"] = "clip"
    number: int
    start: float
    end: float
    video_bytes: int = 0
    other_bytes: int = 0
    """Its keyframes and its scan."""
    recipe: str
    problem: str | None
    """Why SCAN failed, if it did."""
    scenes: list[Scene]
    open_scene: OpenScene | None
    sound_only: bool = False
    damaged: Ranges = []
    notes: list[Note] = []


class Ended(Record):
    kind: Literal["ended"] = "ended"
    scenes: list[Scene]
    problem: str | None
    notes: list[Note] = []


class SceneCaptioned(Record):
    kind: Literal["captioned"] = "captioned"
    scene: Scene
    recipe: str
    brief: str
    entities: list[Entity]
    """One for each of the caption's sightings, as it stands after this scene."""
    doubts: list[MergeCandidate]


class SpeechRecognized(Record):
    kind: Literal["heard"] = "heard"
    start: float
    end: float
    text_model: str
    before: list[Word]
    """The words that lead up to the first line, since a phrase may run over from them."""
    lines: list[Line]
    """New ones, and earlier ones as they now stand."""
    kept: list[Line] = []
    """What lies outside the window of the lines that it replaces. None of it is new."""
    withdrawn: list[str] = []
    """The ids of earlier lines that go."""
    early: bool = False
    """It was heard before all its footage had come, and is heard again if more does."""
    wordless: Ranges = []
    notes: list[Note] = []


class TextRecognized(Record):
    kind: Literal["read"] = "read"
    start: float
    end: float
    text_model: str
    showings: list[TextBlock]
    """New ones, and earlier ones that are still on screen."""
    kept: list[TextBlock] = []
    """Those on either side whose ends have moved. None is new."""
    withdrawn: list[str] = []
    early: bool = False
    unread: Ranges = []


class RangesSkipped(Record):
    """A stage is done with these ranges, and has nothing to show for them."""

    kind: Literal["passed"] = "passed"
    outcome: Shortfall
    ranges: Ranges
    problem: str | None = None


class MergeDecided(Record):
    """The oldest doubt is settled. A merge gives the entity that went, then the one that stays."""

    kind: Literal["settled"] = "settled"
    merge: tuple[Entity, Entity] | None


class NamesDecided(Record):
    """Each strap or introduction that starts in this range has named someone, or will not."""

    kind: Literal["judged"] = "judged"
    sense: Sense
    start: float
    end: float
    rests_on: float
    """The end of the footage whose captions decided it."""
    entities: list[Entity]
    """Those that were given a name, as they now stand."""


class Horizon(Record):
    """The edge between two clips, and the size of all that came before it."""

    time: float = 0
    clip: int = 0
    entry: int = 0
    """No earlier entry of the journal speaks of later footage."""
    video_bytes: int = 0
    other_bytes: int = 0


class Expired(Record):
    """What lies before these horizons is about to be deleted."""

    kind: Literal["expired"] = "expired"
    video: Horizon = Horizon()
    everything: Horizon = Horizon()
    cause: str = ""
    """The limits that moved the horizons."""
    notice: RetentionNotice | None = None


class Swept(Record):
    """What had expired is now deleted."""

    kind: Literal["swept"] = "swept"


Entry = (
    Planned
    | ClipReduced
    | Ended
    | SpeechRecognized
    | TextRecognized
    | SceneCaptioned
    | RangesSkipped
    | MergeDecided
    | NamesDecided
    | Expired
    | Swept
)
