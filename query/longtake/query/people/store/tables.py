"""The tables that hold the library's people, each with the type of its rows.

A cluster is a set of sightings of one face or of one voice. A person is the clusters that links
connect, and has the id of one of them. So every id that was ever given still leads to a person.
"""

import json
from typing import Any, Literal, NamedTuple

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Box
from longtake.core.schema.sightings import FaceSighting, PersonSighting, VoiceSighting
from longtake.query.schemas.people import Action, By, NamedBy, Reason

PHOTOS = 0
"""The stream number of the sightings that come from users' photos."""
ANY_NAME = ""
"""Stands in a denial for a name that was erased. Its cluster takes no name from the footage."""


class StreamRow(NamedTuple):
    id: int
    stream: str
    name: str
    position: int = 0
    """How many entries of its journal have been followed."""
    seconds: float = 0
    """The total length of what the two stages had done when the follower last caught up."""
    horizon: float = 0
    unjudged: str = "[]"
    """The ranges in which names and ties are still to be looked for, as JSON."""


class SightingRow(NamedTuple):
    id: int
    stream: int
    kind: By
    model: str
    cluster: int | None
    start: float
    end: float
    spans: str
    """When the face is seen, or the voice's turns that no split has taken away, as JSON."""
    seconds: float
    known_at: float
    quality: float
    record: str
    is_live: bool = True
    """False once its window or file is being redone. It then only passes its cluster on."""
    is_pinned: bool = False
    """A user put it in its cluster. With no cluster, it is of someone who was forgotten."""
    is_example: bool = False
    """Its prints are among those by which its cluster is recognised."""
    to_erase: bool = False

    @property
    def ranges(self) -> Ranges:
        return [(start, end) for start, end in json.loads(self.spans)]

    @property
    def sighting(self) -> PersonSighting:
        return self.face if self.kind == "face" else VoiceSighting.model_validate_json(self.record)

    @property
    def face(self) -> FaceSighting:
        return FaceSighting.model_validate_json(self.record)

    @property
    def box(self) -> Box | None:
        return self.face.box if self.kind == "face" else None


class ClusterRow(NamedTuple):
    id: int
    kind: By
    person: int
    seconds: float = 0


class PersonRow(NamedTuple):
    id: int
    is_listed: bool = False
    seconds: float = 0
    screen: float = 0
    speaking: float = 0
    name: str | None = None
    named_by: NamedBy | None = None


class WordRow(NamedTuple):
    """One folded word of a person's name."""

    id: str
    word: str
    person: int


class LinkRow(NamedTuple):
    """Says that two clusters are of one person."""

    id: int
    one: int
    other: int
    former: int
    """The id that one of the two people gave up, and gets back if the link goes."""
    edit: int | None = None
    stream: int | None = None
    """For a tie of a voice to a face, the stream and time at which its evidence begins."""
    time: float | None = None


class DenialRow(NamedTuple):
    """A user's word that a cluster is not of another's person, or does not have a name."""

    id: int
    one: int
    other: int | None
    name: str | None
    edit: int


class ClaimRow(NamedTuple):
    """One occasion on which the footage named a cluster."""

    id: str
    stream: int
    cluster: int
    name: str
    source: Literal["strap", "speech"]
    start: float
    """The start of the strap or sentence."""
    time: float
    """A moment of it at which the cluster is seen or heard."""
    known_at: float


class SuggestionRow(NamedTuple):
    id: int
    reason: Reason
    one: int
    other: int | None
    name: str | None
    stream: int | None = None
    """For an introduction, the stream and time at which its sentence starts."""
    start: float | None = None


class EditRow(NamedTuple):
    id: int
    action: Action
    one: int
    """The cluster that it names, if `names`, or else the first that it touched."""
    other: int | None
    made: str
    names: bool = False
    name: str | None = None
    is_undone: bool = False
    hides: str = "[]"
    """For a merge, the naming edits that give way to the other person's, as JSON."""
    moves: str = "[]"
    """For a split, each new cluster and the one that it came from, as JSON."""
    answers: str | None = None
    """The suggestion that it accepted or refused, as JSON."""
    moved: str = "[]"
    """For a split, the stream, start, end and kind of its first ranges, as JSON."""
    moved_total: int = 0


class CounterRow(NamedTuple):
    id: str
    value: int


class CommitRow(NamedTuple):
    """The random mark of a recent entry of the log, by which its writer can recognise it."""

    id: int
    mark: str


LOGGED: dict[type[Any], str] = {
    StreamRow: "streams",
    SightingRow: "sightings",
    ClusterRow: "clusters",
    PersonRow: "people",
    WordRow: "words",
    LinkRow: "links",
    DenialRow: "denials",
    ClaimRow: "claims",
    SuggestionRow: "suggestions",
    EditRow: "edits",
    CounterRow: "counters",
    CommitRow: "commits",
}

_INDEXES = (
    "streams (stream)",
    "sightings (stream, kind, start)",
    "sightings (cluster, stream, start)",
    "sightings (cluster, is_live)",
    "sightings (cluster, model) WHERE is_example",
    "sightings (stream, start) WHERE to_erase",
    "sightings (stream, end) WHERE NOT is_live",
    "clusters (person, kind)",
    "people (seconds DESC, id) WHERE is_listed",
    "people (name ISNULL, seconds DESC, id) WHERE is_listed",
    "words (word, person)",
    "words (person)",
    "claims (cluster, known_at)",
    "claims (stream, start)",
    "claims (stream, name)",
    "suggestions (stream, start)",
    "links (edit)",
    "denials (edit)",
    *(
        f"{table} ({end})"
        for table in ("links", "denials", "suggestions", "edits")
        for end in ("one", "other")
    ),
)

# These are never logged. They hold copies of prints, which go with the rows that they were for.
_LOCAL = """
CREATE TABLE replica (position INTEGER);
INSERT INTO replica VALUES (0);
CREATE TABLE prints (id INTEGER PRIMARY KEY, size INTEGER, vectors BLOB);
CREATE TABLE centres (cluster INTEGER, space TEXT, vector BLOB, UNIQUE (cluster, space));
CREATE TABLE stale (cluster INTEGER PRIMARY KEY);
CREATE TRIGGER example_added AFTER INSERT ON sightings WHEN new.is_example BEGIN
    INSERT INTO stale VALUES (new.cluster) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER example_deleted AFTER DELETE ON sightings WHEN old.is_example BEGIN
    DELETE FROM prints WHERE id = old.id;
    INSERT INTO stale VALUES (old.cluster) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER example_changed AFTER UPDATE ON sightings
WHEN (old.is_example, old.cluster, old.model, old.record)
    IS NOT (new.is_example, new.cluster, new.model, new.record) BEGIN
    DELETE FROM prints WHERE id = old.id;
    INSERT INTO stale SELECT old.cluster WHERE old.is_example ON CONFLICT DO NOTHING;
    INSERT INTO stale SELECT new.cluster WHERE new.is_example ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER centre_outdated AFTER INSERT ON stale BEGIN
    DELETE FROM centres WHERE cluster = new.cluster;
END;
"""

_TYPES = {int: "INTEGER", int | None: "INTEGER", bool: "INTEGER", float: "REAL", str: "TEXT"}


def schema() -> str:
    """Return the SQL that makes an empty database."""
    tables = []
    for row, table in LOGGED.items():
        columns = (f"{name} {_TYPES.get(kind, '')}" for name, kind in row.__annotations__.items())
        tables.append(f"CREATE TABLE {table} ({', '.join(columns)}, PRIMARY KEY (id));")
    indexes = (f"CREATE INDEX index_{n} ON {index};" for n, index in enumerate(_INDEXES))
    return "\n".join([*tables, *indexes, _LOCAL])


def tracking() -> str:
    """Return the SQL that makes a connection note which rows and centres it changes."""
    events = (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"))
    rows = (
        f"CREATE TEMP TRIGGER {table}_{event} AFTER {event} ON {table} BEGIN "
        f"INSERT INTO changed VALUES ('{table}', {row}.id) ON CONFLICT DO NOTHING; END;"
        for table in LOGGED.values()
        for event, row in events
    )
    centres = (
        f"CREATE TEMP TRIGGER centres_{event} AFTER {event} ON centres BEGIN "
        f"SELECT centre_moved({row}.cluster, {row}.space); END;"
        for event, row in events
    )
    return "\n".join(["CREATE TEMP TABLE changed (name, id, UNIQUE (name, id));", *rows, *centres])
