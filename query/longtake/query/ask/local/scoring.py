"""The `auto` strategy for small models: sums each option's scores from frames and words."""

import math
from dataclasses import replace

import numpy as np
from rapidfuzz import fuzz

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import (
    Conclusion,
    Finding,
    Segment,
    format_scores,
    format_segments,
    only_relevant,
    top,
)
from longtake.query.ask.local.frame_scores import Candidates, Scores, find_candidates
from longtake.query.ask.local.ordering import answer_by_order
from longtake.query.ask.steps.conclusion import is_agreed, vote
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.strategies.hicrew.planning import QuestionPlan
from longtake.query.ask.wording.options import has_yes_or_no

# Looking at a frame takes a local model seconds.
_FRAMES, _SCENES = 3, 3
_MAX_SCORE_BEHIND = 4.0
_SAME_PICTURE_COSINE = 0.93
_OPTION_ALONE_SHARE = 0.5
# The frame model is overconfident about options, so its score is scaled down.
_FIT_SHARE = 0.35
_MENTION_SCORE = 4.0
# Longer passages count less, since a page of credits has many words by chance.
_FULLY_TRUSTED_WORDS = 40
_MIN_CHANCE = 0.01
_SURE_MARGIN = 1.5
# The least similarity and length for a fuzzy match. In a shorter word, a typo makes another word.
_FUZZY_RATIO, _FUZZY_LETTERS = 80, 5
# In a list, the answer stands beside the question's words. A mention this far off counts half.
_HALVING_WORDS = 4
_LINE_BREAK = [""] * _HALVING_WORDS


def answer_by_scores(context: AskContext, _: QuestionPlan) -> Conclusion:
    if ordered := answer_by_order(context):
        return ordered
    found, options = find_candidates(context), context.options
    detail = f"by search, in place of reading: {format_segments(found.scenes)}"
    context.note_substitute("intention.map", detail)
    fits = {letter: _fit(context, found, option) for letter, option in options.items()}
    moments = _pick_frames(found, np.max(list(fits.values()), axis=0) if fits else found.odds)
    detail = f"the best frames that differ: {format_segments(moments)}"
    context.note_substitute("intention.reduce", detail)
    findings = inspect_each(context, "inspect.local", moments, context.question)
    if not (moments and fits):
        voted = vote(context, findings)
        return replace(voted, support=_one_per_scene(voted.support))
    worded = _word_scores(context, found.scenes)
    pictured = {letter: float(fit.max() if fit.size else 0) for letter, fit in fits.items()}
    total = sum(finding.segment.weight for finding in findings) or 1
    scores = {}
    for letter, fit in pictured.items():
        seen = sum(f.segment.weight * f.scores.get(letter, 0) for f in findings) / total
        scores[letter] = _FIT_SHARE * fit + math.log(max(seen, _MIN_CHANCE))
        scores[letter] += _MENTION_SCORE * worded[letter]
    winner = top(scores)
    behind = {letter: score - scores[winner] for letter, score in scores.items()}
    context.note_substitute("answer", f"by points, in place of reasoning: {format_scores(behind)}")
    is_ahead = all(gap <= -_SURE_MARGIN for letter, gap in behind.items() if letter != winner)
    other_signal = worded if any(worded.values()) else pictured
    is_unopposed = other_signal[winner] == max(other_signal.values())
    sure = is_ahead and is_unopposed and is_agreed(context, findings, winner)
    support = _one_per_scene(sorted(findings, key=lambda f: f.observation != options[winner]))
    return Conclusion(options[winner] if only_relevant(findings) else None, winner, support, sure)


def _fit(context: AskContext, found: Candidates, option: str) -> Scores:
    """Return each frame's log-odds of being the moment asked about and showing the option."""
    together, alone = map(found.scorer.scores, (f"{context.question} {option}", option))
    return found.odds + together + _OPTION_ALONE_SHARE * alone


def _pick_frames(found: Candidates, scores: Scores) -> list[Segment]:
    """Pick frames for the vision model: the top hit, the best distinct frames, other hits."""
    scorer, moments = found.scorer, found.scenes[:1]
    if scorer.frames:
        away = np.abs(scorer.seconds_after(moments[0]))
        taken = sorted(np.flatnonzero(away < 1).tolist(), key=away.__getitem__)[:1]
        hits = {scene.key: scene for scene in found.scenes}
        for at in np.argsort(-scores, kind="stable").tolist():
            if len(moments) == _FRAMES or scores[at] < scores.max() - _MAX_SCORE_BEHIND:
                break
            if all(scorer.similarity(at, other) < _SAME_PICTURE_COSINE for other in taken):
                frame = replace(scorer.frames[at], weight=math.exp(found.odds[at]))
                hit = hits.get(frame.key, frame)
                moments.append(replace(frame, quote=hit.quote, play_from=hit.play_from))
                taken.append(at)
    seen = {moment.key for moment in moments}
    others = (scene for scene in found.scenes if scene.key not in seen)
    likely = [scene for scene in others if scene.weight >= math.exp(-_MAX_SCORE_BEHIND)]
    return moments + likely[: max(0, _SCENES - len(seen))]


def _one_per_scene(findings: list[Finding]) -> list[Finding]:
    firsts = {finding.segment.key: finding for finding in reversed(findings)}
    return [finding for finding in findings if firsts[finding.segment.key] is finding]


def _word_scores(context: AskContext, scenes: list[Segment]) -> dict[str, float]:
    """Score each option from 0 to 1 by its best mention in the scenes' speech and text."""
    scores = dict.fromkeys(context.options, 0.0)
    for scene in () if has_yes_or_no(context.options) else scenes:
        speech, text = context.footage.words(scene)
        words = "\n".join([speech, *text])
        trust = (
            1 if scene.quote else min(1, _FULLY_TRUSTED_WORDS / max(1, len(folded_words(words))))
        )
        for letter, share in _mentions(words, context.question, context.options).items():
            scores[letter] = max(scores[letter], share * trust * scene.weight)
    return scores


def _mentions(text: str, question: str, options: dict[str, str]) -> dict[str, float]:
    """Score options by the share of their words in `text`, favouring any near the question's."""
    said = [word for line in text.splitlines() for word in (*folded_words(line), *_LINE_BREAK)]
    asked = set(folded_words(question))
    own = {letter: set(folded_words(option)) - asked for letter, option in options.items()}
    shared = set.intersection(*own.values())
    cues = [at for word in asked if not is_stopword(word) for at in _positions(word, said)]
    shares, gaps = {}, {}
    for letter, option in own.items():
        places = [_positions(word, said) for word in _keywords(option - shared)]
        shares[letter] = sum(map(bool, places)) / max(1, len(places))
        gaps[letter] = min((abs(a - b) for at in places for a in at for b in cues), default=0)
    nearest = min((gaps[key] for key in shares if shares[key] == max(shares.values())), default=0)
    return {
        letter: share * 0.5 ** (max(0, gaps[letter] - nearest) / _HALVING_WORDS)
        for letter, share in shares.items()
    }


def _keywords(words: set[str]) -> set[str]:
    """Drop the stopwords, except from an option such as "I don't", which has no other words."""
    return {word for word in words if not is_stopword(word)} or (words if len(words) > 1 else set())


def _positions(word: str, said: list[str]) -> list[int]:
    fuzzy = len(word) >= _FUZZY_LETTERS and not word.isdigit()
    return [
        at
        for at, other in enumerate(said)
        if other == word or (fuzzy and fuzz.ratio(word, other, score_cutoff=_FUZZY_RATIO))
    ]
