"""Decides an entity's name from the names in the footage, in whatever order they were found."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from longtake.core.schema.entities import NameEvidence
from longtake.core.text.folding import folded_words

_HONORIFICS = """
capt captain cllr col councillor dame dr gen gov governor lt mayor miss mr mrs ms president prof
professor rep rev sen senator sgt sir
"""
HONORIFICS = frozenset(_HONORIFICS.split())

# A name holds only if it has this many times as much evidence as all other names together.
_MAJORITY = 3
_MAX_FOR_ONE_NAME = 2 * _MAJORITY
_MAX_NAMES = 8
# One letter misread or misheard in eight.
_SAME_SPELLING = 0.87


def prune_evidence(claims: Iterable[NameEvidence]) -> list[NameEvidence]:
    """Cap the evidence for an entity's name: keep the earliest few occasions of a few names."""
    occasions: dict[tuple[str, float], NameEvidence] = {}
    for claim in sorted(claims, key=lambda claim: (claim.known_at, claim.time, claim.source)):
        occasions.setdefault((claim.source, claim.time), claim)
    spellings: dict[tuple[str, str], list[NameEvidence]] = {}
    for claim in occasions.values():
        spellings.setdefault((claim.source, claim.name), []).append(claim)
    first = sorted(spellings.values(), key=lambda same: same[0].source != "strap")[:_MAX_NAMES]
    return [claim for same in first for claim in same[:_MAX_FOR_ONE_NAME]]


def agreed_name(claims: Iterable[NameEvidence], until: float) -> NameEvidence | None:
    """Return the name that a clear majority of straps had given by the time `until`, if any.

    Evidence from speech is ignored, since it may have come from a voice-over.
    """
    shown = (claim for claim in claims if claim.known_at <= until and claim.source == "strap")
    if not (known := prune_evidence(shown)):
        return None

    def support(claim: NameEvidence) -> tuple[int, int, int]:
        alike = sum(is_same_name(claim.name, other.name) for other in known)
        return len(claim.name.split()) > 1, alike, sum(claim.name == other.name for other in known)

    best = max(known, key=support)
    backing = support(best)[1]
    return best if backing >= _MAJORITY * (len(known) - backing) else None


def is_same_name(one: str, other: str) -> bool:
    shorter, longer = sorted((folded_words(one), folded_words(other)), key=len)
    if set(shorter) <= set(longer):
        return True
    spellings = "".join(shorter), "".join(longer)
    return SequenceMatcher(None, min(spellings), max(spellings)).ratio() >= _SAME_SPELLING
