"""The entries of a stream's journal, each of which records one decision of the reducer."""

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field, JsonValue

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note, Record
from longtake.core.schema.entities import Entity, MergeCandidate
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.retention import RetentionNotice
from longtake.core.schema.scans import FrameChange, Scene
from longtake.core.schema.speech import Line, Word
from longtake.core.schema.stage_fields import with_fields
from longtake.core.stages import (
    CAPTION,
    HEAR,
    OPTIONAL,
    READ,
    STAGES,
    WINDOWED,
    WindowedName,
    one_of,
)

if TYPE_CHECKING:
    Shortfall = str
else:
    Shortfall = one_of(
        [*(stage.failed for stage in STAGES), *(stage.skipped for stage in OPTIONAL)]
    )


class Recipe(Record):
    """One way of running a stage: its models and its version."""

    key: str
    """Names the folder of its results. It changes with a model, a prompt or the version."""
    model: str
    """The model that made the vectors in its results."""


@with_fields((stage.name for stage in WINDOWED), Recipe | None, None)
class Plan(Record):
    """The recipe that each stage is to use on a stream, or None for a stage that is off."""

    scan: Recipe
    caption: Recipe | None
    hear: Recipe | None = None
    read: Recipe | None = None
    declined: list[WindowedName] = []
    """The stages that the user switched off. Any other that is None is newer than the plan."""
    captions_take_words: bool = False

    def recipe(self, stage: str) -> Recipe | None:
        return self.recipes().get(stage)

    def includes(self, recipe_key: str) -> bool:
        return any(recipe.key == recipe_key for recipe in self.recipes().values())

    def recipes(self) -> dict[str, Recipe]:
        return {name: value for name, value in self if isinstance(value, Recipe)}

    def flags(self) -> dict[str, bool]:
        """Return the user's choice for each optional stage, by its flag."""
        windowed = {stage.flag: stage.name not in self.declined for stage in WINDOWED}
        return {CAPTION.flag: self.caption is not None, **windowed}


class OpenScene(Record):
    """The scene still running at the end of a clip, with the frames that await a decision."""

    start: float
    cut: bool
    novelty: float = 0
    decided: list[FrameChange] = Field(default_factory=list)
    undecided: list[FrameChange] = Field(default_factory=list)


class Planned(Record):
    """Sets the stream's plan, and puts whatever failed or was skipped back in the queue."""

    kind: Literal["planned"] = "planned"
    plan: Plan
    replaces: list[WindowedName] = []
    """The stages whose earlier results leave the index at once. Only format 2 wrote this."""
    gaps: Ranges = []
    """Old gaps in the recording to restore, which the reducer's state dropped to stay small."""


class ClipReduced(Record):
    """One clip's scan was taken in, which closed these scenes."""

    kind: Literal["clip"] = "clip"
    number: int
    start: float
    end: float
    video_bytes: int = 0
    other_bytes: int = 0
    """The size of its keyframes and its scan."""
    recipe: str
    problem: str | None
    """Why SCAN failed, if it did."""
    scenes: list[Scene]
    open_scene: OpenScene | None
    sound_only: bool = False
    damaged: Ranges = []
    notes: list[Note] = []


class Ended(Record):
    """The source has ended, which closed the last scenes."""

    kind: Literal["ended"] = "ended"
    scenes: list[Scene]
    problem: str | None
    notes: list[Note] = []


class SceneCaptioned(Record):
    """A scene was captioned, and the subjects in the caption were linked to entities."""

    kind: Literal["captioned"] = "captioned"
    scene: Scene
    recipe: str
    brief: str
    entities: list[Entity]
    """One for each of the caption's sightings, as it stands after this scene."""
    doubts: list[MergeCandidate]


class SpeechRecognized(Record):
    """One window of HEAR was joined to the transcript."""

    stage: ClassVar[str] = HEAR.name
    kind: Literal["heard"] = "heard"
    start: float
    end: float
    text_model: str
    before: list[Word]
    """The words that lead up to the first line, since a phrase may run over from them."""
    lines: list[Line]
    """New lines, and earlier lines that this window changed."""
    kept: list[Line] = []
    """The parts of replaced lines that lie outside this window, and so stay. None is new."""
    withdrawn: list[str] = []
    """The ids of the earlier lines that it replaces."""
    early: bool = False
    """It was heard before all its footage had come, and is heard again if more does."""
    wordless: Ranges = []
    notes: list[Note] = []

    @property
    def missed(self) -> Ranges:
        return self.wordless

    @property
    def removed(self) -> list[str]:
        return sorted(set(self.withdrawn) - {line.id for line in self.lines})


class TextRecognized(Record):
    """One window of READ was joined to the text that was already on screen."""

    stage: ClassVar[str] = READ.name
    kind: Literal["read"] = "read"
    start: float
    end: float
    text_model: str
    showings: list[TextBlock]
    """New blocks of text, and earlier blocks that are still on screen."""
    kept: list[TextBlock] = []
    """Blocks of the neighbouring windows whose start or end has moved. None is new."""
    withdrawn: list[str] = []
    early: bool = False
    unread: Ranges = []

    @property
    def missed(self) -> Ranges:
        return self.unread

    @property
    def removed(self) -> list[str]:
        return sorted(set(self.withdrawn) - {block.id for block in self.showings})


class WindowReduced(Record):
    """One window of any windowed stage that has no entry type of its own was taken in."""

    kind: Literal["window"] = "window"
    stage: WindowedName
    start: float
    end: float
    items: list[JsonValue]
    """What the stage found. Only that stage's code reads it."""
    removed: list[str] = []
    """The keys of earlier items to delete from the index."""
    early: bool = False
    missed: Ranges = []


WindowEntry = SpeechRecognized | TextRecognized | WindowReduced


class RangesSkipped(Record):
    """A stage failed on these ranges, or skipped them. `outcome` says which stage, and how."""

    kind: Literal["passed"] = "passed"
    outcome: Shortfall
    ranges: Ranges
    problem: str | None = None


class MergeDecided(Record):
    """The oldest pair of entities that might be the same was merged, or was kept apart."""

    kind: Literal["settled"] = "settled"
    merge: tuple[Entity, Entity] | None
    """The entity that was merged away, then the one that stays."""


class NamesDecided(Record):
    """Each on-screen name that starts in this range was matched to an entity, or to nobody."""

    kind: Literal["judged"] = "judged"
    sense: WindowedName
    start: float
    end: float
    rests_on: float
    """The end of the footage whose captions decided it."""
    entities: list[Entity]
    """The entities that were given a name, with that name."""


class Horizon(Record):
    """A point between two clips up to which footage expires, with the size of all before it."""

    time: float = 0
    clip: int = 0
    entry: int = 0
    """The first journal entry that must be kept: no earlier one is about later footage."""
    video_bytes: int = 0
    other_bytes: int = 0


class Expired(Record):
    """Announces a deletion: of video before one horizon, and of everything before the other."""

    kind: Literal["expired"] = "expired"
    video: Horizon = Horizon()
    everything: Horizon = Horizon()
    cause: str = ""
    """The limits that moved the horizons."""
    notice: RetentionNotice | None = None


class Swept(Record):
    """Confirms that the deletion which the last `Expired` entry announced is complete."""

    kind: Literal["swept"] = "swept"


Entry = (
    Planned
    | ClipReduced
    | Ended
    | WindowEntry
    | SceneCaptioned
    | RangesSkipped
    | MergeDecided
    | NamesDecided
    | Expired
    | Swept
)
