"""The API's requests and responses. Times are seconds from the start of a stream."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from longtake.core import ranges
from longtake.core.ages import Age
from longtake.core.ranges import Ranges
from longtake.core.records import EntityKind, Note
from longtake.core.subtitles.parsing import MOST_SUBTITLE_BYTES

MAX_TEXT_LENGTH = 4000
MAX_HITS = 1000
MAX_OCCURRENCES = 10_000
MAX_OPTIONS = 26
MAX_STREAMS = 1000
MAX_RANGES_LISTED = 200
MAX_SCENES_PER_PAGE = 1000
DEFAULT_ENTITIES, MAX_ENTITIES = 200, 10_000
MAX_ENTITY_NAME_LENGTH = 100
MAX_IMAGE_BYTES = 48_000_000
MAX_UPLOAD_BYTES = 160_000_000_000
KNOWN_FILE = "fingerprint:"

Signal = Literal["visual", "caption", "speech", "text"]
NameSource = Literal["user", "strap", "speech", "model"]
Strategy = Literal["auto", "mrvideo", "hicrew", "uniform"]
Part = Literal["speech", "text", "names", "tree", "aware-captions", "planning"]
Silence = Literal["not_in_footage", "not_indexed_yet", "not_all_read"]
Role = Literal["owner", "editor", "viewer"]
State = Literal["indexing", "waiting", "stopped", "failed", "done"]
Text = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_TEXT_LENGTH)
]
Time = Annotated[
    Text | float, Field(description="90, 1:30, 1:02:03, -10m, or an ISO time on a live stream")
]


class View(BaseModel):
    # Each validator is built on first use, since a command uses only a few of them.
    model_config = ConfigDict(defer_build=True)


def build_views(base: type[View] = View) -> None:
    """Call before making routes, or FastAPI builds each one's validator unlocked, with warnings."""
    for view in base.__subclasses__():
        view.model_config["defer_build"] = False
        view.model_rebuild()
        build_views(view)


class _Request(View):
    model_config = ConfigDict(extra="forbid", ser_json_bytes="base64", val_json_bytes="base64")


class IndexOptions(_Request):
    name: str | None = None
    realtime: bool = False
    captions: bool = True
    speech: bool = True
    ocr: bool = Field(default=True, description="Read the text on screen")
    audio_track: int | None = Field(
        default=None, ge=1, description="Which sound track to record, counted from 1"
    )
    programme: int | None = Field(
        default=None, ge=1, description="Which programme of a multiplex to record, counted from 1"
    )
    keep: Age | None = Field(default=None, description="How long to keep its video, such as 7d")


class IndexRequest(IndexOptions):
    live: bool | None = Field(default=None, description="By default it is detected")
    move: bool = Field(
        default=False, description="Let the live stream called `name` go on from another address"
    )
    headers: dict[Text, Text] = Field(default={}, max_length=50, description="For an HTTP source")
    source: Text = Field(
        description="A file's path on the service's machine, an s3:// object, a URL, or "
        f"`{KNOWN_FILE}` and the fingerprint of a file that the library already has"
    )


class UploadRequest(IndexOptions):
    filename: Text = Field(description="What to call the file. Its stem is the default name")
    subtitle_bytes: int = Field(
        default=0,
        ge=0,
        le=MOST_SUBTITLE_BYTES,
        description="The body begins with an SRT or WebVTT file of this size",
    )
    subtitle_language: Text | None = None
    subtitle_note: Text | None = Field(
        default=None, max_length=1000, description="Why the client's subtitles were left out"
    )
    version: Text | None = Field(
        default=None, description="Changes whenever the client's file does"
    )


class Scope(_Request):
    streams: list[Text] = Field(default=[], max_length=MAX_STREAMS, description="Empty means all")
    since: Time | None = None
    until: Time | None = None
    as_of: Time | None = Field(default=None, description="Use only what was known at this time")


class SearchRequest(Scope):
    text: Text | None = None
    image: bytes | None = Field(default=None, max_length=MAX_IMAGE_BYTES)
    signals: list[Signal] = Field(default=[], max_length=8, description="Empty means all")
    k: int = Field(default=10, ge=1, le=MAX_HITS)
    all: bool = Field(
        default=False, description="List every occurrence of the words in time order, and ignore k"
    )


class AskRequest(Scope):
    question: Text
    options: list[Text] = Field(default=[], max_length=MAX_OPTIONS)
    strategy: Strategy = "auto"
    without: list[Part] = Field(default=[], max_length=16, description="Parts to switch off")
    max_calls: int | None = Field(default=None, ge=1, description="At most the service's own")
    max_frames: int | None = Field(default=None, ge=1, description="At most the service's own")
    max_tokens: int | None = Field(default=None, ge=1, description="At most the service's own")
    cache: bool = Field(default=True, description="Use what models have already replied")


class EntitiesRequest(Scope):
    k: int = Field(default=DEFAULT_ENTITIES, ge=1, le=MAX_ENTITIES)


class RenameRequest(_Request):
    entity: Text = Field(description="Its id, or its present name")
    name: Text


class MergeRequest(_Request):
    entity: Text = Field(description="Its id, or its present name")
    into: Text = Field(description="The entity that stays")


class UndoRequest(_Request):
    edit: int | None = Field(default=None, ge=0, description="By default the latest that stands")


class SignIn(_Request):
    secret: Text = Field(description="A token, or the code in a one-time link")


class Session(View):
    role: Role | None = Field(description="A viewer can change nothing. Null when signed out")


class Unlisted(View):
    """The older part of a coverage that has too many ranges to list."""

    until: float = Field(description="Ask with this as `until` for the ranges before it")
    seconds: dict[str, float] = Field(description="How much each list holds before then")


class Coverage(View):
    """What a result rests on. Each list holds `[start, end]` ranges."""

    stream: str
    complete: bool = Field(description="The source has ended, and every wanted stage is done")
    recorded: Ranges
    searchable: Ranges = Field(description="By picture")
    sound_only: Ranges = Field(default=[], description="Recorded, with no picture to search")
    captioned: Ranges
    heard: Ranges
    read: Ranges
    skipped: Ranges
    failed: Ranges
    gaps: Ranges
    expired: Ranges = Field(default=[], description="Its video is deleted; the rest may be too")
    wordless: Ranges = Field(default=[], description="A voice gave no words, so it is not `heard`")
    unread: Ranges = Field(
        default=[], description="Text was seen and not read, so it is not `read`"
    )
    unlisted: Unlisted | None = None
    off: list[Signal] = Field(default=[], description="The signals whose stage is switched off")
    notes: list[Note] = Field(
        default=[], description="What was left out of the source, or put right"
    )
    whole: bool = Field(
        default=False, description="Nothing that could change this result is missing"
    )
    summary: str = Field(default="", description="How much of the range is indexed, in words")
    remarks: list[str] = Field(default=[], description="What is missing and why, in sentences")

    def seconds(self, *lists: str) -> float:
        """Add up the lengths of these lists, with their unlisted parts."""
        unlisted = self.unlisted.seconds if self.unlisted else {}
        return sum(ranges.length(getattr(self, name)) + unlisted.get(name, 0) for name in lists)


def _abridged(coverage: Coverage) -> Coverage:
    """Keep the newest ranges, since a source that keeps dropping out adds thousands a day."""
    lists = {name: getattr(coverage, name) for name in _ABRIDGED_LISTS}
    long = [spans for spans in lists.values() if len(spans) > MAX_RANGES_LISTED]
    if not long:
        return coverage
    until = max(spans[-MAX_RANGES_LISTED][0] for spans in long)
    seconds = {name: ranges.length(ranges.before(spans, until)) for name, spans in lists.items()}
    listed = {name: ranges.remove(spans, 0, until) for name, spans in lists.items()}
    return coverage.model_copy(
        update={**listed, "unlisted": Unlisted(until=until, seconds=seconds)}
    )


_ABRIDGED_LISTS = [
    name
    for name, field in Coverage.model_fields.items()
    if field.annotation == Ranges and name != "expired"
]
ReportedCoverage = Annotated[Coverage, AfterValidator(_abridged)]


class StreamInfo(View):
    name: str
    id: str = Field(default="", description="Tells it from an earlier stream of the same name")
    state: State
    problem: str | None = Field(description="Why it waits or failed, or what could not be read")
    seconds: float = Field(description="How much has been recorded")
    behind: float | None = Field(description="Seconds from a live source to what is searchable")
    expected_seconds: float | None = Field(description="What the file's header claims")
    source: str
    live: bool
    captions: bool
    speech: bool
    ocr: bool
    already_indexed: bool = Field(
        default=False, description="In the reply to an add: it was all done, so nothing has changed"
    )
    coverage: ReportedCoverage


class Streams(View):
    streams: list[StreamInfo]


class EntityRef(View):
    id: str
    name: str
    kind: EntityKind


class EntityInfo(EntityRef):
    stream: str
    named_by: NameSource
    description: str
    merged: list[str] = Field(description="The other ids that it has had")
    scenes: int = Field(description="How many it is in")
    appearances: Ranges = Field(description="Its scenes, with neighbours joined")
    picture: str = Field(description="The route of its crop, a JPEG")


class EntityEdit(View):
    """A rename or a merge that has just been made, or undone."""

    stream: str
    edit: int | None = Field(default=None, description="Its number, by which it can be undone")
    action: Literal["rename", "merge"]
    entity: str
    name: str | None
    into: str | None
    undone: bool
    entities: list[EntityRef] = Field(description="Those that it touched, as they now stand")


class Entities(View):
    entities: list[EntityInfo]
    total: int = Field(description="How many there are, of which the first `k` are listed")
    not_carried: list[EntityEdit] = Field(
        default=[],
        description="Edits whose entities new captions replaced, with no sure match",
    )
    coverage: list[ReportedCoverage]


class SceneInfo(View):
    id: str
    start: float
    end: float
    wall_clock: datetime | None
    cut: bool = Field(description="It starts a shot")
    caption: str | None
    details: str | None
    speech: str | None
    text: str | None = Field(description="On screen, one block to a line")
    entities: list[EntityRef]


class Scenes(View):
    scenes: list[SceneInfo]
    next: float | None = Field(description="Pass this as `since` for the next page")


class Hit(View):
    stream: str
    start: float
    end: float
    time: float = Field(description="The best moment")
    play_from: float | None = Field(default=None, description="Just before its match begins")
    wall_clock: datetime | None
    score: float = Field(description="Orders the hits of one search")
    matched: list[Signal]
    caption: str | None
    quote: str | None = Field(description="The words that matched, as said or shown")
    weak: bool = Field(description="It is among the nearest, but probably not what was asked for")


class SearchResult(View):
    hits: list[Hit]
    more: bool = Field(description=f"There are over {MAX_OCCURRENCES:,} occurrences")
    coverage: list[ReportedCoverage]


class Evidence(View):
    stream: str
    start: float
    end: float
    time: float = Field(description="A moment that was looked at")
    play_from: float | None = Field(default=None, description="Just before what it rests on")
    quote: str | None = Field(default=None, description="The words that it rests on, if any")
    wall_clock: datetime | None
    note: str


class Step(View):
    step: str
    detail: str
    failed: bool = False
    substituted: bool = Field(default=False, description="The method's own step was replaced")


class Usage(View):
    calls: int
    frames: int
    input_tokens: int
    output_tokens: int
    cached: int = Field(default=0, description="Replies that were kept, and so cost no call")


class AskProgress(View):
    step: str
    done: int
    total: int = Field(description="How many pieces this step has")
    usage: Usage


class Examined(View):
    """What one question went through, of all that its coverage offers."""

    stream: str
    read: Ranges = Field(description="As captions and words, by a language model")
    looked_at: Ranges = Field(description="By the vision model")


class Answer(View):
    answer: str
    choice: str | None = Field(description="The likeliest option's letter, even if not answered")
    answered: bool
    sure: bool = Field(default=False, description="If not, show the answer as a guess")
    why_not: Silence | None = Field(default=None, description="Why it is not answered")
    evidence: list[Evidence]
    examined: list[Examined] = []
    limited: bool = Field(default=False, description="A limit on cost left something out")
    coverage: list[ReportedCoverage]
    trace: list[Step]
    usage: Usage


class ServiceInfo(View):
    version: str
    models: dict[str, str]


class Check(View):
    name: str
    ok: bool
    detail: str = Field(description="What was found, and what to do if it is wrong")


class Checkup(View):
    checks: list[Check]


class Problem(View):
    """The body of every error response."""

    error: str = Field(description="The kind of error")
    message: str
