"""Scores lines of speech against a query, on the scale of `signals.py`, with fitted weights.

The lines nearest by their stored vectors are read again by a second, English model, and the best
of those are checked by the reader. The query's wording gives the odds that it asks for something
said, which move lines against pictures.
`benchmarks/search/fit.py` writes `weights.json`.
"""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files
from itertools import pairwise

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
_LINES_REREAD = 16
# Each costs the reader a quarter of a CPU second.
_LINES_CHECKED = 4
_READER_LANGUAGES = ("en", "de", "fr", "es", None)
# A short line means little by itself, so the reader gets the sentences before it, up to this.
_CHECKED_WORDS = 20
# The English model and the reader are spared where wording or a frame shows a query to be visual.
_MIN_SAID_ODDS, _SURE_FRAME_POINTS, _FRAME_POINTS_PER_ODDS = -2.5, 2.5, 2.0
# What a line tells about the topic of another fades over about this long.
_TOPIC_SECONDS = 10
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
# Lines are scored as for a usual query for something said, where the wording does not count.
_USUAL_SAID_ODDS = 2.5


class SpeechWeights(BaseModel):
    english: dict[str, float]
    """By feature, for a line that the English model has read."""
    multilingual: dict[str, float]
    """By feature, for any other line."""
    checked: dict[str, float]
    """For a line that the reader has checked: of its `points` by either, and of its `support`."""
    line_bonus: float
    """What lines gain for each point of odds that the thing was said."""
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
    support: float | None = None
    """The reader's log-odds that it says what the query describes, if it was checked."""

    @property
    def points(self) -> float:
        if not self.features:
            return -math.inf
        fitted = fitted_weights()
        weights = fitted.english if "english_cosine" in self.features else fitted.multilingual
        points = _weighted(weights, self.features)
        if self.support is None:
            return points
        return _weighted(
            fitted.checked, {"intercept": 1, "points": points, "support": self.support}
        )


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

    def search(
        self, parsed: ParsedQuery, limit: int, best_frame: float, *, quick: bool, alone: bool
    ) -> SpeechMatches:
        """Find lines by meaning and by words, and give each its better score.

        `best_frame` is the points of the frame that fits the query best.
        `quick` leaves out the English model, the reader and the judging of the query's wording.
        `alone` says that no other signal is searched, so the user is looking for speech.
        """
        if not (lines := self.nearest(parsed, limit, 0 if quick else _KEYWORD_LINES)):
            return SpeechMatches()
        weights, matcher = fitted_weights(), WordMatcher(parsed)
        is_judged = not (quick or alone) and self._models.text.name == weights.text_model
        odds = said_odds(parsed, self._wording_odds(parsed.text) if is_judged else 0)
        if not quick and may_be_said(odds, best_frame):
            lines = self.checked(parsed, self.reread(parsed, lines))
        bonus = weights.line_bonus * max(odds, 0 if is_judged else _USUAL_SAID_ODDS)
        penalty = 0 if alone else weights.line_penalty * max(0, -odds)
        hint = HINT_POINTS * ("speech" in parsed.hinted_signals)
        whole, partial = list[SignalMatch](), list[SignalMatch]()
        for line in lines:
            span, points = self._scorer.span_of(line.passage), line.points + bonus - penalty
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

    def reread(self, parsed: ParsedQuery, lines: list[CandidateLine]) -> list[CandidateLine]:
        """Add the English model's cosine to the best lines."""
        lines = sorted(lines, key=lambda line: -line.points)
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

    def checked(self, parsed: ParsedQuery, lines: list[CandidateLine]) -> list[CandidateLine]:
        """Add the reader's verdict to the best lines, unless one has all of the query's words."""
        reader, matcher, span_of = self._models.reader, WordMatcher(parsed), self._scorer.span_of
        is_english = any("english_cosine" in line.features for line in lines)
        by_words = (matcher.match_in(line.passage, span_of(line.passage)) for line in lines)
        if not (is_english and reader.is_ready()) or any(
            found and found.is_whole for found in by_words
        ):
            return lines
        lines = sorted(lines, key=lambda line: -line.points)
        texts = {
            at: self._with_lead_up(line)
            for at, line in enumerate(lines[:_LINES_CHECKED])
            if line.features and line.passage.language in _READER_LANGUAGES
        }
        support = dict(zip(texts, reader.supports(parsed.text, list(texts.values())), strict=True))
        return [replace(line, support=support.get(at)) for at, line in enumerate(lines)]

    def nearest(
        self, parsed: ParsedQuery, limit: int, keyword_lines: int = _KEYWORD_LINES
    ) -> list[CandidateLine]:
        """Return the lines that are near the query in meaning or share its words."""
        subject = parsed.subject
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
        nearby = _cosines_nearby([(passage, cosine) for passage, _, cosine in related])
        return [
            CandidateLine(passage, text, _features(text, cosine, around))
            for (passage, text, cosine), around in zip(related, nearby, strict=True)
        ] + unrelated

    def _with_lead_up(self, line: CandidateLine) -> str:
        room = _CHECKED_WORDS - len(line.text.split())
        before = line.passage.lead_up(self._scorer.span_of(line.passage), room)
        return f"{before} {line.text}".strip()

    def _cosine(self, text: str, other: str) -> float:
        return float(self._scorer.embed(text).vector @ self._scorer.embed(other).vector)

    def _wording_odds(self, text: str) -> float:
        weights = fitted_weights()
        vector = self._scorer.embed(text).vector
        return float(vector @ np.array(weights.said_direction)) + weights.said_intercept


def said_odds(parsed: ParsedQuery, wording_odds: float) -> float:
    """Return the log-odds that a query asks for something said, and not shown or written."""
    is_for_text = parsed.hinted_signals == {"text"}
    odds = wording_odds + HINT_POINTS * (parsed.reports_speech - is_for_text)
    return max(-_MAX_SAID_ODDS, min(odds, _MAX_SAID_ODDS))


def may_be_said(odds: float, best_frame: float) -> bool:
    """Say whether lines deserve a closer reading, given `said_odds` and the best frame's points."""
    return odds > _MIN_SAID_ODDS and best_frame < _SURE_FRAME_POINTS + _FRAME_POINTS_PER_ODDS * odds


def _raised_above(whole: list[SignalMatch], partial: list[SignalMatch]) -> list[SignalMatch]:
    """Raise the lines with all of the query's words, until the best of them leads the others."""
    if not (whole and partial):
        return whole
    behind = max(match.points for match in partial) - max(match.points for match in whole)
    return [replace(match, points=match.points + max(0, behind + _LEAD_POINTS)) for match in whole]


def _weighted(weights: Mapping[str, float], features: Mapping[str, float]) -> float:
    return sum(weight * features[name] for name, weight in weights.items())


def _features(text: str, cosine: float, cosine_nearby: float) -> dict[str, float]:
    return {
        "intercept": 1,
        "cosine": cosine,
        # People spread one thought over several sentences, and name its topic in only one.
        "cosine_nearby": cosine_nearby,
        # A short line is near many queries by chance, and a long one's vector is diluted.
        "log_length": math.log(min(len(text.encode()), _LONG_LINE_BYTES)),
    }


def _cosines_nearby(lines: Sequence[tuple[SearchPassage, float]]) -> list[float]:
    """Return, for each line, the most that another is related to the query, fading with time."""
    order = sorted(range(len(lines)), key=lambda at: (lines[at][0].item.stream, lines[at][0].time))
    nearby = [0.0] * len(lines)
    for sweep in (order, order[::-1]):
        best = 0.0
        for last, at in pairwise(sweep):
            (other, cosine), (line, _) = lines[last], lines[at]
            is_near = line.item.stream == other.item.stream
            kept = is_near * math.exp(-abs(line.time - other.time) / _TOPIC_SECONDS)
            best = kept * max(best, cosine - UNRELATED_COSINE)
            nearby[at] = max(nearby[at], best)
    return nearby
