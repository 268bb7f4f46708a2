"""Looks for ties and names in a range whose faces, voices, speech and text are all indexed."""

from collections import defaultdict
from itertools import combinations

from longtake.core import ranges
from longtake.core.index import Index, Where
from longtake.core.ranges import Range, Ranges
from longtake.core.storage.transcript import all_items
from longtake.core.straps import lookup
from longtake.query.people.naming.footage import PeopleInRange
from longtake.query.people.naming.introductions import introduced
from longtake.query.people.naming.straps import claim_from_strap
from longtake.query.people.naming.ties import tie_voices
from longtake.query.people.store.database import PeopleDatabase
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.names import are_seen_together, rivals
from longtake.query.people.store.tables import ClaimRow, StreamRow, SuggestionRow

# How much footage counts towards a tie, besides the range itself.
_TIE_SECONDS = 600
# A strap is final once it has been gone this long.
LAPSE_SECONDS = 3
# A strap or an introduction that began this long before a range may be decided by it.
_REACH_SECONDS = lookup.MAX_STRAP_SECONDS + LAPSE_SECONDS


def judge(
    db: PeopleDatabase, index: Index, stream: StreamRow, span: Range, settled: Ranges
) -> None:
    """Judge a range. It can be judged again. `settled` is where no stage has more to add."""
    around = next(part for part in settled if part[0] <= span[0] < part[1])
    until = min(around[1], span[1] + _REACH_SECONDS)
    seen = PeopleInRange(db, index, stream, (max(around[0], span[0] - _TIE_SECONDS), until))
    if not (seen.faces or seen.voices):
        return
    tie_voices(seen, span)
    start, end = max(span[0] - _REACH_SECONDS, around[0], stream.horizon), span[1]
    straps = lookup.items_during(index, "text", stream.stream, start, end, lookup.STRAP_TAG)
    final = (s for s in straps if ranges.covers(settled, s.start, s.end + LAPSE_SECONDS))
    claims = [claim_from_strap(seen, strap) for strap in final if strap.start >= start]
    offers: list[tuple[int, str, float]] = []
    for line in all_items(index, Where("speech", [stream.stream], start, end)):
        for found, voice, time in introduced(seen, line) if line.start >= start else ():
            if voice.cluster and found.is_sure:
                key, known_at = f"{stream.id} speech {line.key}", max(line.known_at, voice.known_at)
                claims.append(
                    ClaimRow(
                        key,
                        stream.id,
                        voice.cluster,
                        found.name,
                        "speech",
                        line.start,
                        time,
                        known_at,
                    )
                )
            elif voice.cluster:
                offers.append((voice.cluster, found.name, line.start))
    here = "stream = ? AND start >= ? AND start < ?", stream.id, start, end
    _replace_claims(db, set(db.rows(ClaimRow, *here)), set(filter(None, claims)))
    for old in db.rows(SuggestionRow, *here):
        if (old.one, old.name, old.start) not in offers:
            db.delete(SuggestionRow, "id = ?", old.id)
    for cluster, name, time in offers:
        PeopleGraph(db).suggest_name(cluster, name, stream.id, time)
    _unname_rivals(seen, span)


def _unname_rivals(seen: PeopleInRange, span: Range) -> None:
    """Look again at a name that the footage gave to two faces, if they are now seen together."""
    graph, bearers = PeopleGraph(seen.db), defaultdict(set)
    for cluster in {row.cluster for row in seen.faces if row.end > span[0] and row.start < span[1]}:
        if cluster and (person := graph.person(cluster)).named_by in ("strap", "speech"):
            bearers[person.name].add(person.id)
    for pair in (pair for people in bearers.values() for pair in combinations(people, 2)):
        if are_seen_together(seen.db, *pair):
            graph.withdraw("same_name", *pair)
            graph.settle(pair)


def _replace_claims(db: PeopleDatabase, before: set[ClaimRow], now: set[ClaimRow]) -> None:
    for claim in before - now:
        db.delete(ClaimRow, "id = ?", claim.id)
    for claim in sorted(now - before):
        db.put(claim)
    touched = ({claim.cluster} | rivals(db, claim) for claim in before ^ now)
    PeopleGraph(db).settle({cluster for clusters in touched for cluster in clusters})
