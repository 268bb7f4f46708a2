"""What the names that footage gives one entity add up to. Their order makes no difference."""

from collections.abc import Iterable
from difflib import SequenceMatcher

from longtake.core.schema.entities import NameEvidence
from longtake.core.text.folding import folded_words

_HONORIFICS = """
capt captain cllr col councillor dame dr gen gov governor lt mayor miss mr mrs ms president prof
professor rep rev sen senator sgt sir
"""
HONORIFICS = frozenset(_HONORIFICS.split())

# A stray strap does not unname someone who was named this many times as often.
_MAJORITY = 3
_KEPT_FOR_A_NAME = 2 * _MAJORITY
_NAMES_KEPT = 8
# One letter misread or misheard in eight.
_SAME_SPELLING = 0.87


def prune_evidence(claims: Iterable[NameEvidence]) -> list[NameEvidence]:
    """Keep each occasion once, and only the first few of the first few spellings."""
    occasions: dict[tuple[str, float], NameEvidence] = {}
    for claim in sorted(claims, key=lambda each: (each.known_at, each.time, each.source)):
        occasions.setdefault((claim.source, claim.time), claim)
    spellings: dict[tuple[str, str], list[NameEvidence]] = {}
    for claim in occasions.values():
        spellings.setdefault((claim.source, claim.name), []).append(claim)
    first = sorted(spellings.values(), key=lambda same: same[0].source != "strap")[:_NAMES_KEPT]
    return [claim for same in first for claim in same[:_KEPT_FOR_A_NAME]]


def agreed_name(claims: Iterable[NameEvidence], until: float) -> NameEvidence | None:
    """Return the name that was clear by then, if one was.

    One that was stored from speech counts for nothing: it may have been a voice-over's.
    """
    known = prune_evidence(
        each for each in claims if each.known_at <= until and each.source == "strap"
    )
    if not known:
        return None

    def support(claim: NameEvidence) -> tuple[int, int, int]:
        alike = sum(is_same_name(claim.name, other.name) for other in known)
        return len(claim.name.split()) > 1, alike, sum(claim.name == each.name for each in known)

    best = max(known, key=support)
    backing = support(best)[1]
    return best if backing >= _MAJORITY * (len(known) - backing) else None


def is_same_name(one: str, other: str) -> bool:
    shorter, longer = sorted((folded_words(one), folded_words(other)), key=len)
    if set(shorter) <= set(longer):
        return True
    spellings = "".join(shorter), "".join(longer)
    return SequenceMatcher(None, min(spellings), max(spellings)).ratio() >= _SAME_SPELLING
