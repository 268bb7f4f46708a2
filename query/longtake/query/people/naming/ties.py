"""Ties a voice to a face when they are plainly together, and never a voice-over to its pictures.

The evidence is a mouth that moves with the voice, or else the same lone face in several shots.
"""

from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field

from longtake.core import ranges
from longtake.core.index import Where
from longtake.core.ranges import Range, Ranges
from longtake.core.storage.transcript import all_items
from longtake.query.people.linking.evidence import Verdict
from longtake.query.people.naming.footage import PeopleInRange
from longtake.query.people.store.database import AMONG
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.sightings import clusters_of
from longtake.query.people.store.tables import LinkRow, SightingRow

_MIN_SECONDS, _MIN_SECONDS_WITHOUT_MOUTH, _MIN_SECONDS_IN_A_SHOT = 2.5, 8, 1
_SHOTS = 3
_NEARLY_ALL, _MOST, _HALF = 0.8, 0.65, 0.5


@dataclass
class Together:
    """What one voice and one face have in common, in seconds."""

    first: float
    seen: float = 0
    """The face is on screen while the voice is heard."""
    active: float = 0
    """It is then also the one face that talks, or, where mouths were not measured, the one face."""
    talking: float = 0
    """The part of `active` that rests on its mouth."""
    shots: dict[int, float] = field(default_factory=lambda: defaultdict(float))


def verdict(pair: Together, heard: float, heard_with_a_face: float, face_active: float) -> Verdict:
    """Judge a pair, given the voice's whole time, its time with any active face, and the face's."""
    if pair.active < _MIN_SECONDS or pair.active < _HALF * max(pair.seen, face_active):
        return "different"
    is_repeated = sum(s >= _MIN_SECONDS_IN_A_SHOT for s in pair.shots.values()) >= _SHOTS
    is_its_face = pair.active >= _MOST * heard_with_a_face
    if pair.talking >= _HALF * pair.active:
        is_sure = pair.active >= _MOST * face_active and is_its_face
        is_sure &= is_repeated or pair.seen >= _NEARLY_ALL * heard
    else:
        is_sure = is_repeated and pair.active >= _MIN_SECONDS_WITHOUT_MOUTH
        is_sure &= pair.active >= _NEARLY_ALL * max(heard_with_a_face, face_active)
        is_sure &= pair.seen >= _MOST * heard
    if is_sure:
        return "same"
    return "maybe" if pair.seen >= _HALF * heard or (is_repeated and is_its_face) else "different"


def tie_voices(seen: PeopleInRange, changed: Range) -> None:
    """Judge each voice that is heard in `changed`, by all of the range that `seen` holds."""
    turns, speakers = _by_person(seen, seen.voices)
    shown, faces = _by_person(seen, seen.faces)
    current = [voice for voice in turns if ranges.within(turns[voice], [changed])]
    if not (current and shown):
        return
    scenes = all_items(seen.index, Where("scene", [seen.stream.stream], *seen.span))
    cuts = [scene.start for scene in scenes if scene.body["cut"]]
    speech = ranges.union(turn for row in seen.voices for turn in row.ranges)
    active = {row: _active(seen, row, speech) for row in seen.faces}
    face_active: dict[int | None, float] = defaultdict(float)
    people = {row: seen.person(row) for row in seen.faces}
    for row, spans in active.items():
        face_active[people[row]] += ranges.length(spans)
    for voice in current:
        pairs: dict[int | None, Together] = {}
        for row, spans in active.items():
            if both := ranges.within(row.ranges, turns[voice]):
                pair = pairs.setdefault(people[row], Together(both[0][0]))
                seconds = ranges.length(ranges.within(spans, both))
                pair.seen += ranges.length(both)
                pair.active += seconds
                pair.talking += 0 if row.face.talking is None else seconds
                pair.shots[bisect_right(cuts, (row.start + row.end) / 2)] += seconds
        totals = ranges.length(turns[voice]), sum(pair.active for pair in pairs.values())
        for face, pair in pairs.items():
            if face:
                judged = verdict(pair, *totals, face_active[face])
                _apply(seen, speakers[voice], faces[face], judged, pair.first)


def _by_person(
    seen: PeopleInRange, rows: list[SightingRow]
) -> tuple[dict[int, Ranges], dict[int, int]]:
    """Return when each person is there, and the cluster of theirs that is there longest."""
    found: dict[int, list[SightingRow]] = defaultdict(list)
    for row in rows:
        if person := seen.person(row):
            found[person].append(row)
    spans = {p: ranges.union(s for row in own for s in row.ranges) for p, own in found.items()}
    return spans, {p: max(own, key=lambda r: r.seconds).cluster or p for p, own in found.items()}


def _active(seen: PeopleInRange, row: SightingRow, speech: Ranges) -> Ranges:
    if (talking := row.face.talking) is None:
        return ranges.within(seen.alone(row), speech)
    others = ranges.union(span for other in seen.beside(row) for span in other.face.talking or ())
    return ranges.minus(ranges.union(talking), others)


def _apply(seen: PeopleInRange, voice: int, face: int, judged: Verdict, first: float) -> None:
    db, graph = seen.db, PeopleGraph(seen.db)
    speaker, shown = graph.person(voice), graph.person(face)
    if speaker.id == shown.id:
        # A tie goes only while the footage that it rested on is still being counted.
        if judged == "different":
            where = f"one {AMONG} AND stream = ? AND time >= ?"
            members = clusters_of(db, speaker.id)
            graph.unlink(db.rows(LinkRow, where, members, seen.stream.id, seen.span[0]))
    elif judged == "different":
        graph.withdraw("together", voice, face)
    else:
        # A second tie would say that two faces, or two voices, are one. Their prints do not.
        is_free = judged == "same" and not (speaker.screen or shown.speaking)
        if not (is_free and graph.join_if_free(voice, face, (seen.stream.id, first))):
            graph.suggest("together", voice, face)
