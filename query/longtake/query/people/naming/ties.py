"""Ties a voice to a face when they are plainly together, and never a voice-over to its pictures.

The evidence is that in several shots the face is alone with that voice, and seldom with another.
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

_SECONDS_TO_SUGGEST, _SECONDS_TO_TIE, _SECONDS_IN_A_SHOT = 2.5, 8, 1
_SHOTS = 3
_NEARLY_ALL, _MOST, _HALF = 0.8, 0.65, 0.5


@dataclass
class Together:
    """What one voice and one face have in common, in seconds."""

    first: float
    seen: float = 0
    """The face is on screen while the voice is heard."""
    shots: dict[int, float] = field(default_factory=lambda: defaultdict(float))
    """By shot, the part of that for which it is the one prominent face."""

    @property
    def alone(self) -> float:
        return sum(self.shots.values())


def verdict(pair: Together, heard: float, voice_alone: float, face_alone: float) -> Verdict:
    """Judge a pair by the voice's time, all and with any lone face, and the face's with speech."""
    if pair.alone < _SECONDS_TO_SUGGEST or pair.alone < _HALF * max(pair.seen, face_alone):
        return "different"
    is_repeated = sum(seconds >= _SECONDS_IN_A_SHOT for seconds in pair.shots.values()) >= _SHOTS
    enough = max(_SECONDS_TO_TIE, _NEARLY_ALL * voice_alone, _NEARLY_ALL * face_alone)
    if is_repeated and pair.alone >= enough and pair.seen >= _MOST * heard:
        return "same"
    is_usual = is_repeated and pair.alone >= _MOST * voice_alone
    return "maybe" if is_usual or pair.seen >= _HALF * heard else "different"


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
    alone = {row: ranges.within(seen.alone(row), speech) for row in seen.faces}
    face_alone: dict[int | None, float] = defaultdict(float)
    people = {row: seen.person(row) for row in seen.faces}
    for row, spans in alone.items():
        face_alone[people[row]] += ranges.length(spans)
    for voice in current:
        pairs: dict[int | None, Together] = {}
        for row, spans in alone.items():
            if both := ranges.within(row.ranges, turns[voice]):
                pair = pairs.setdefault(people[row], Together(both[0][0]))
                seconds = ranges.length(ranges.within(spans, both))
                pair.seen += ranges.length(both)
                pair.shots[bisect_right(cuts, (row.start + row.end) / 2)] += seconds
        totals = ranges.length(turns[voice]), sum(pair.alone for pair in pairs.values())
        for face, pair in pairs.items():
            if face:
                judged = verdict(pair, *totals, face_alone[face])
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
