"""Decides a person's name: a user's word, or else what most straps or introductions say."""

import json
from collections.abc import Callable

from longtake.core.schema.entities import NameEvidence
from longtake.core.schema.entity_names import agreed_name, is_same_name
from longtake.query.people.store.database import AMONG, PeopleDatabase
from longtake.query.people.store.sightings import clusters_of, meetings
from longtake.query.people.store.tables import ANY_NAME, ClaimRow, EditRow
from longtake.query.schemas.people import NamedBy

_CLAIMS_READ = 200
# Tracks that share less than this are on either side of a cut or a dissolve.
TOGETHER_SECONDS = 0.75


def name_of(
    db: PeopleDatabase, person: int, is_known: Callable[[ClaimRow], bool] = lambda _: True
) -> tuple[str | None, NamedBy | None]:
    """Return a person's name and where it came from, using only the claims that are known."""
    if edits := naming_edits(db, person):
        return edits[-1].name, "user"
    where = f"cluster {AMONG} ORDER BY source DESC, stream, start LIMIT ?"
    claims = db.rows(ClaimRow, where, clusters_of(db, person), _CLAIMS_READ)
    if ANY_NAME in (denied := denied_names(db, person) if claims else []):
        return None, None
    claims = [c for c in claims if is_known(c) and not any(is_same_name(c.name, n) for n in denied)]
    best = [claim for claim in claims if claim.source == claims[0].source]
    evidence = [
        NameEvidence(name=claim.name, source="strap", time=number, known_at=0)
        for number, claim in enumerate(best)
    ]
    if not (agreed := agreed_name(evidence, 0)):
        return None, None
    claim = best[int(agreed.time)]
    if any(are_seen_together(db, person, rival) for rival in rivals(db, claim) - {person}):
        return None, None
    return claim.name, claim.source


def naming_edits(db: PeopleDatabase, person: int) -> list[EditRow]:
    """Return the standing edits that name a person. The last one holds."""
    edits = db.rows(EditRow, f"one {AMONG} AND NOT is_undone", clusters_of(db, person))
    hidden = {number for edit in edits for number in json.loads(edit.hides)}
    naming = (edit for edit in edits if edit.names and (edit.name or edit.id not in hidden))
    return sorted(naming, key=lambda edit: (edit.id not in hidden, edit.id))


def denied_names(db: PeopleDatabase, person: int) -> list[str]:
    sql = f"SELECT name FROM denials WHERE one {AMONG} AND name NOT NULL"
    return db.column(sql, clusters_of(db, person))


def rivals(db: PeopleDatabase, claim: ClaimRow) -> set[int]:
    """Return the people to whom a claim's stream gave the same name."""
    sql = (
        "SELECT person FROM claims JOIN clusters ON clusters.id = cluster "
        "WHERE stream = ? AND name = ? LIMIT ?"
    )
    return set(db.column(sql, claim.stream, claim.name, _CLAIMS_READ))


def are_seen_together(db: PeopleDatabase, one: int, other: int) -> bool:
    pairs = meetings(db, "face", one, other)
    return any(min(a.end, b.end) - max(a.start, b.start) >= TOGETHER_SECONDS for a, b in pairs)
