"""Turns the evidence for a small model's answer into one calibrated chance that it is right.

Each kind of answer has a logistic regression over its features. `benchmarks/fit_confidence.py`
fits them, and writes `weights.json`.
"""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files

from longtake.query.ask.context.findings import Conclusion

# An answer is given only if it is likelier right than wrong.
MIN_CONFIDENCE = 0.5
SURE_CONFIDENCE = 0.85
INTERCEPT = "intercept"


@cache
def _weights() -> dict[str, dict[str, float]]:
    fitted: dict[str, dict[str, float]] = json.loads(
        files(__package__).joinpath("weights.json").read_bytes()
    )
    return fitted


def chance(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    values = {**features, INTERCEPT: 1}
    odds = sum(weight * values[name] for name, weight in weights.items())
    return (1 + math.tanh(odds / 2)) / 2


def bounded_odds(probability: float, limit: float) -> float:
    """Return a probability as log-odds of at most `limit`, so one feature cannot outweigh all."""
    least = 1 / (1 + math.exp(limit))
    kept = min(1 - least, max(least, probability))
    return math.log(kept / (1 - kept))


def rated(conclusion: Conclusion) -> Conclusion:
    """Give a conclusion its confidence, if it has an answer of a calibrated kind."""
    if not (conclusion.kind and conclusion.answer):
        return conclusion
    confidence = chance(_weights()[conclusion.kind], conclusion.features)
    return replace(conclusion, confidence=confidence)


def disputed(conclusion: Conclusion, rival: float | None = None) -> Conclusion:
    """Lower an answer's confidence for a rival answer's, by default one that is as likely.

    At most one of the two is right. The dispute makes an answer a guess, and never declines it.
    """
    own = conclusion.confidence or 0
    other = own if rival is None else rival
    shared = own * (1 - other) / (1 - own * other) if own * other < 1 else 0
    return replace(conclusion, confidence=min(own, max(shared, MIN_CONFIDENCE)))


def decided(conclusion: Conclusion) -> Conclusion:
    """Make a rated conclusion sure, unsure or declined, by its confidence."""
    if (confidence := conclusion.confidence) is None:
        return conclusion
    answer = conclusion.answer if confidence >= MIN_CONFIDENCE else None
    return replace(conclusion, answer=answer, sure=confidence >= SURE_CONFIDENCE)
