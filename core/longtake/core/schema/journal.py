"""The entries of a stream's journal, each of which records one decision of the reducer."""

from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import Field, JsonValue

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note, Record
from longtake.core.schema.captions import Cost
from longtake.core.schema.entities import Entity, MergeCandidate
from longtake.core.schema.ocr import TextBlock
from longtake.core.schema.retention import RetentionNotice
from longtake.core.schema.scans import FrameChange, Scene
from longtake.core.schema.sightings import FaceSighting, VoiceSighting
from longtake.core.schema.speech import Line, Word
from longtake.core.stage_fields import omitted, with_fields
from longtake.core.stages import (
    CAPTION,
    FACE,
    HEAR,
    OPT_IN,
    OPTIONAL,
    READ,
    STAGES,
    VOICE,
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
    """The hash that names its results' folder. It changes with a model, a prompt or the version."""
    model: str
    """The model that made the vectors in its results."""


@with_fields((stage.name for stage in WINDOWED), Recipe | None, None)
class Plan(Record):
    """The recipe that each stage is to use on a stream, or None for a stage that is off."""

    scan: Recipe
    caption: Recipe | None
    hear: Recipe | None = None
    read: Recipe | None = None
    face: Recipe | None = omitted(None)
    voice: Recipe | None = omitted(None)
    declined: list[WindowedName] = []
    """The stages that the user turned off. Any other with no recipe is opt-in, or newer."""
    captions_take_words: bool = False
    erasures: int = omitted(0)
    """How often the stream's prints were erased. It ends the keys of FACE's and VOICE's recipes."""

    @property
    def people(self) -> bool | None:
        """Whether FACE and VOICE are on, or None if the user has never chosen."""
        return self.flags().get(FACE.flag)

    def with_people_of(self, other: "Plan") -> "Plan":
        """Return this plan, with FACE and VOICE as they are in another."""
        names = {stage.name for stage in OPT_IN}
        declined = {*self.declined} - names | {*other.declined} & names
        update = {name: getattr(other, name) for name in (*names, "erasures")}
        ordered = [stage.name for stage in WINDOWED if stage.name in declined]
        return self.model_copy(update=update | {"declined": ordered})

    def recipe(self, stage: str) -> Recipe | None:
        return self.recipes().get(stage)

    def includes(self, recipe_key: str) -> bool:
        return any(recipe.key == recipe_key for recipe in self.recipes().values())

    def recipes(self) -> dict[str, Recipe]:
        return {name: value for name, value in self if isinstance(value, Recipe)}

    def flags(self) -> dict[str, bool]:
        """Map each flag, such as `ocr`, to whether it is on. An opt-in one may be unset."""
        windowed = {
            stage.flag: stage.name not in self.declined
            for stage in WINDOWED
            if not stage.opt_in or self.recipe(stage.name) or stage.name in self.declined
        }
        return {CAPTION.flag: self.caption is not None, **windowed}


class OpenScene(Record):
    """The unfinished scene at the end of a clip, with the frames not yet checked for a cut."""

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
    """The stages whose earlier results leave the index at once, as when prints are erased."""
    only_people: bool = omitted(False)
    """Whether it is only for FACE and VOICE, so that no other stage tries anything again."""
    gaps: Ranges = []
    """Old gaps in the recording to put back in the state, which had dropped them to stay small."""


class ClipReduced(Record):
    """Records that the reducer has processed one clip's scan, and the scenes that this ended."""

    kind: Literal["clip"] = "clip"
    number: int
    start: float
    end: float
    video_bytes: int = 0
    other_bytes: int = 0
    """The total size of the clip's keyframes and its SCAN result."""
    recipe: str
    problem: str | None
    """Why SCAN failed, if it did."""
    scenes: list[Scene]
    open_scene: OpenScene | None
    sound_only: bool = False
    damaged: Ranges = []
    notes: list[Note] = []


class Ended(Record):
    """Records that the source has ended, and the last scenes that this completed."""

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
    """The entity of each of the caption's sightings, as updated by this scene."""
    doubts: list[MergeCandidate]
    cost: Cost | None = None


class SpeechRecognized(Record):
    """Records how HEAR's result for one window changed the stream's transcript."""

    stage: ClassVar[str] = HEAR.name
    kind: Literal["heard"] = "heard"
    start: float
    end: float
    text_model: str
    before: list[Word]
    """The words just before the first line, so that a phrase that begins in them can be found."""
    lines: list[Line]
    """New lines, and earlier lines that this window changed."""
    kept: list[Line] = []
    """What is left of replaced lines outside this window. These stay, and are not new speech."""
    withdrawn: list[str] = []
    """The ids of the earlier lines that this window replaces."""
    early: bool = False
    """Whether the window was heard before all its footage came. If more comes, it is redone."""
    wordless: Ranges = []
    notes: list[Note] = []

    @property
    def missed(self) -> Ranges:
        return self.wordless

    @property
    def removed(self) -> list[str]:
        return sorted(set(self.withdrawn) - {line.id for line in self.lines})


class LineCorrected(Record):
    """Records that the next entry of the stream's log of corrections is in the index."""

    kind: Literal["corrected"] = "corrected"
    number: int
    start: float
    end: float
    text_model: str


class TextRecognized(Record):
    """Records READ's result for one window, joined to the text that was already on screen."""

    stage: ClassVar[str] = READ.name
    kind: Literal["read"] = "read"
    start: float
    end: float
    text_model: str
    showings: list[TextBlock]
    """New blocks of text, and earlier blocks that are still on screen."""
    kept: list[TextBlock] = []
    """Blocks of the neighbouring windows whose start or end has moved. They are not new text."""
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
    """Records one window's result, for a windowed stage that has no entry type of its own."""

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


class _SightingsFound(Record):
    """Records one window's sightings, which replace all that its stage had found there before."""

    start: float
    end: float
    known_at: float
    model: str
    """The model that made the sightings' prints."""
    removed: list[str] = []
    """The ids of the window's earlier sightings, less those that a new sighting has taken over."""
    early: bool = False
    missed: ClassVar[Ranges] = []


class FacesFound(_SightingsFound):
    stage: ClassVar[str] = FACE.name
    kind: Literal["faces"] = "faces"
    sightings: list[FaceSighting]


class VoicesFound(_SightingsFound):
    stage: ClassVar[str] = VOICE.name
    kind: Literal["voices"] = "voices"
    sightings: list[VoiceSighting]


WindowEntry = SpeechRecognized | TextRecognized | FacesFound | VoicesFound | WindowReduced


class RangesSkipped(Record):
    """A stage failed on these ranges, or skipped them. `outcome` says which stage, and how."""

    kind: Literal["passed"] = "passed"
    outcome: Shortfall
    ranges: Ranges
    problem: str | None = None
    cost: Cost | None = None
    """What a caption that failed took of an endpoint."""


class MergeDecided(Record):
    """Records whether the oldest pair of entities that awaited a verdict was merged or not."""

    kind: Literal["settled"] = "settled"
    merge: tuple[Entity, Entity] | None
    """The entity that was merged away, then the one that stays."""
    cost: Cost | None = None


class NamesDecided(Record):
    """Records which entities, if any, were named by the straps that start in this time range."""

    kind: Literal["judged"] = "judged"
    sense: WindowedName
    start: float
    end: float
    rests_on: float
    """The footage time up to which captions were needed to decide this, or 0 if none were."""
    entities: list[Entity]
    """The entities that were given a name, with that name."""


class Horizon(Record):
    """The clip boundary before which footage has expired, with the total bytes before it."""

    time: float = 0
    clip: int = 0
    entry: int = 0
    """The position of the first journal entry to keep. Earlier ones are about expired footage."""
    video_bytes: int = 0
    other_bytes: int = 0


class Expired(Record):
    """Announces that video before `video`, and all data before `everything`, will be deleted."""

    kind: Literal["expired"] = "expired"
    video: Horizon = Horizon()
    everything: Horizon = Horizon()
    cause: str = ""
    """The retention limits that caused the deletion, as text."""
    notice: RetentionNotice | None = None


class Swept(Record):
    """Confirms that the deletion which the last `Expired` entry announced is complete."""

    kind: Literal["swept"] = "swept"


Entry = (
    Planned
    | ClipReduced
    | Ended
    | WindowEntry
    | LineCorrected
    | SceneCaptioned
    | RangesSkipped
    | MergeDecided
    | NamesDecided
    | Expired
    | Swept
)
