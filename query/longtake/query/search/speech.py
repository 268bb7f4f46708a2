"""Scores lines of speech against a query, on the scale of `signals.py`, with fitted weights.

The lines nearest by their stored vectors are read again by a second, English model. The query's
wording gives the odds that it asks for something said, which lower either pictures or lines.
`benchmarks/search/fit.py` writes `weights.json`.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files

import numpy as np
from pydantic import BaseModel

from longtake.core.models.protocols import Models
from longtake.query.search.parsing import ParsedQuery
from longtake.query.search.passages import SearchPassage
from longtake.query.search.signals import (
    HINT_POINTS,
    UNRELATED_COSINE,
    SignalMatch,
    SignalScorer,
    passage_match,
)
from longtake.query.search.words import WordMatcher

# The right line is hardly ever further down, and each costs the English model a pass.
_LINES_REREAD = 12
# How many lines that only BM25 found are also compared by meaning, at a call of the model each.
_KEYWORD_LINES = 2
# Beyond this, length tells no more about a line.
_LONG_LINE_BYTES = 80
# A line with about half of the query's words is timed on them, and any other at its middle.
_HALF_THE_WORDS_POINTS = -2.0
# The best line with all of the query's words leads the others by at least this.
_LEAD_POINTS = 0.5
# Wording alone never makes it surer than this that a thing was said, or that it was not.
_MAX_SAID_ODDS = 4.0


class SpeechWeights(BaseModel):
    english: dict[str, float]
    """By feature, for a line that the English model has read."""
    multilingual: dict[str, float]
    """By feature, for any other line."""
    line_penalty: float
    """What lines lose for each point of odds that the thing was shown or written."""
    picture_penalty: float
    """What frames and captions lose for each point of odds that it was said."""
    text_model: str
    said_direction: list[float]
    """With `said_intercept`, a logistic regression on `text_model`'s vector of the query."""
    said_intercept: float


@cache
def fitted_weights() -> SpeechWeights:
    return SpeechWeights(**json.loads(files(__package__).joinpath("weights.json").read_bytes()))


@dataclass(frozen=True)
class CandidateLine:
    passage: SearchPassage
    text: str
    """Its words that are inside the searched range."""
    features: Mapping[str, float]
    """The evidence that it means what the query does. Empty if it only shares words with it."""

    @property
    def points(self) -> float:
        if not self.features:
            return -math.inf
        fitted = fitted_weights()
        weights = fitted.english if "english_cosine" in self.features else fitted.multilingual
        return sum(weight * self.features[name] for name, weight in weights.items())


@dataclass(frozen=True)
class SpeechMatches:
    matches: list[SignalMatch] = field(default_factory=list)
    picture_penalty: float = 0
    """What frames and captions lose, and text on screen that matches only by meaning."""

    def lowered(self, pictures: Sequence[SignalMatch]) -> list[SignalMatch]:
        """Lower frames or captions, since "he admits that he lied" vaguely fits any face."""
        return [replace(match, points=match.points - self.picture_penalty) for match in pictures]


class SpeechScorer:
    def __init__(self, scorer: SignalScorer, models: Models) -> None:
        self._scorer = scorer
        self._models = models

    def search(self, parsed: ParsedQuery, limit: int, *, quick: bool, alone: bool) -> SpeechMatches:
        """Find lines by meaning and by words, and give each its better score.

        `quick` leaves out the English model and the judging of the query's wording.
        `alone` says that no other signal is searched, so the user is looking for speech.
        """
        if not (lines := self.lines(parsed, limit, quick=quick)):
            return SpeechMatches()
        odds = said_odds(parsed, 0 if quick else self._wording_odds(parsed.text))
        weights, matcher = fitted_weights(), WordMatcher(parsed)
        penalty = 0 if alone else weights.line_penalty * max(0, -odds)
        hint = HINT_POINTS * ("speech" in parsed.hinted_signals)
        whole, partial = list[SignalMatch](), list[SignalMatch]()
        for line in lines:
            span, points = self._scorer.span_of(line.passage), line.points - penalty
            own = line.passage.own_positions_in(span)
            positions = [own[0], own[-1]] if line.passage.is_cut_by(span) else []
            if found := matcher.match_in(line.passage, span):
                if found.points > min(points, _HALF_THE_WORDS_POINTS):
                    positions = found.positions
                # The hint chooses between signals that have the words. It makes no loose match fit.
                points = max(points, found.points + hint * (found.points > 0))
            if points > -math.inf:
                group = whole if found and found.is_whole else partial
                group.append(passage_match(line.passage, positions, points))
        matches = sorted([*_raised_above(whole, partial), *partial], key=lambda each: -each.points)
        return SpeechMatches(matches, weights.picture_penalty * max(0, odds))

    def lines(self, parsed: ParsedQuery, limit: int, *, quick: bool) -> list[CandidateLine]:
        """Return the lines that are near the query in meaning or share its words."""
        lines = self._nearest(parsed.subject, limit, 0 if quick else _KEYWORD_LINES)
        if quick:
            return lines
        lines.sort(key=lambda line: -line.points)
        best = [
            line.text
            for line in lines[:_LINES_REREAD]
            if line.features and line.passage.language in ("en", None)
        ]
        found = self._models.english.cosines(parsed.text, best) if best else []
        cosines = dict(zip(best, found, strict=True))
        return [
            replace(line, features={**line.features, "english_cosine": cosine})
            if line.features and (cosine := cosines.get(line.text)) is not None
            else line
            for line in lines
        ]

    def _nearest(self, subject: str, limit: int, keyword_lines: int) -> list[CandidateLine]:
        related: list[tuple[SearchPassage, str, float]] = []
        unrelated: list[CandidateLine] = []
        for passage, cosine in self._scorer.passages("speech", subject, limit):
            span = self._scorer.span_of(passage)
            if not (own := passage.own_positions_in(span)):
                continue
            text = passage.text_of(own) if passage.is_cut_by(span) else passage.quote([])
            if cosine is None and keyword_lines:
                cosine, keyword_lines = self._cosine(text, subject), keyword_lines - 1
            elif cosine is not None and passage.is_cut_by(span):
                cosine = self._cosine(text, subject)
            if cosine is not None and cosine > UNRELATED_COSINE:
                related.append((passage, text, cosine))
            else:
                unrelated.append(CandidateLine(passage, text, {}))
        before = _cosines_before([(passage, cosine) for passage, _, cosine in related])
        return [
            CandidateLine(passage, text, _features(text, cosine, earlier))
            for (passage, text, cosine), earlier in zip(related, before, strict=True)
        ] + unrelated

    def _cosine(self, text: str, other: str) -> float:
        return float(self._scorer.embed(text).vector @ self._scorer.embed(other).vector)

    def _wording_odds(self, text: str) -> float:
        weights = fitted_weights()
        if self._models.text.name != weights.text_model:
            return 0
        vector = self._scorer.embed(text).vector
        return float(vector @ np.array(weights.said_direction)) + weights.said_intercept


def said_odds(parsed: ParsedQuery, wording_odds: float) -> float:
    """Return the log-odds that a query asks for something said, and not shown or written."""
    is_for_text = parsed.hinted_signals == {"text"}
    odds = wording_odds + HINT_POINTS * (parsed.reports_speech - is_for_text)
    return max(-_MAX_SAID_ODDS, min(odds, _MAX_SAID_ODDS))


def _raised_above(whole: list[SignalMatch], partial: list[SignalMatch]) -> list[SignalMatch]:
    """Raise the lines with all of the query's words, until the best of them leads the others."""
    if not (whole and partial):
        return whole
    behind = max(match.points for match in partial) - max(match.points for match in whole)
    return [replace(match, points=match.points + max(0, behind + _LEAD_POINTS)) for match in whole]


def _features(text: str, cosine: float, cosine_before: float) -> dict[str, float]:
    return {
        "intercept": 1,
        "cosine": cosine,
        # People spread one thought over several sentences.
        "cosine_before": min(cosine_before, cosine) - UNRELATED_COSINE,
        # A short line is near many queries by chance, and a long one's vector is diluted.
        "log_length": math.log(min(len(text.encode()), _LONG_LINE_BYTES)),
    }


def _cosines_before(lines: Sequence[tuple[SearchPassage, float]]) -> list[float]:
    """Return, for each line, the cosine of the one said just before it, if that is among them."""
    last_words = {(line.item.stream, line.timed_words[-1].end): cosine for line, cosine in lines}
    return [
        last_words.get((line.item.stream, line.timed_words[at - 1].end), UNRELATED_COSINE)
        if (at := line.context_length)
        else UNRELATED_COSINE
        for line, _ in lines
    ]
