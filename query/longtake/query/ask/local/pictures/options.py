"""Picks one of a question's options from frames, and from the words said or written there."""

import math
import re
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
from longtake.query.ask.local.pictures.frame_scores import (
    MIN_FOUND_SCORE,
    Candidates,
    Scores,
    find_candidates,
)
from longtake.query.ask.local.pictures.frames import (
    CHECK_STEP,
    frame_at,
    log_odds,
    shows_names,
    shows_things,
)
from longtake.query.ask.local.vision import only_character
from longtake.query.ask.steps.candidates import named_spans
from longtake.query.ask.steps.conclusion import tally
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.strategies import run_strategy
from longtake.query.ask.wording.options import has_yes_or_no, letter_quoted
from longtake.query.ask.wording.replies import founded_reply
from longtake.query.ask.wording.things import has_subject
from longtake.query.ask.wording.visual import Sought
from longtake.query.schemas.ask import Strategy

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
_MAX_LEAD = 2.0
# The least similarity and length for a fuzzy match. In a shorter word, a typo makes another word.
_FUZZY_RATIO, _FUZZY_LETTERS = 80, 5
# In a list, the answer stands beside the question's words. A mention this far off counts half.
_HALVING_WORDS = 4
_LINE_BREAK = [""] * _HALVING_WORDS


def choose_option(context: AskContext, strategy: Strategy, sought: Sought) -> Conclusion:
    """Pick an option. It is the answer too, unless the footage gives no ground for it."""
    if strategy == "auto" and not context.wording.about_now:
        found = _by_scores(context)
    else:
        found = run_strategy.original(context, strategy)
    if not (found.answer and found.choice and found.support):
        return Conclusion(None, found.choice)
    winner, support = found.choice, _one_per_scene(found.support)
    worded = _word_scores(context, [finding.segment for finding in support])
    if not _is_like_the_footage(context):
        context.note_substitute(CHECK_STEP, "nothing in the footage is much like the question")
        return Conclusion(None, winner)
    needs_reasoning = sought in ("number", "reasoning")
    name = only_character(context, support[0].segment) or ""
    is_stated = (
        worded[winner] > 0 or letter_quoted(name, context.question, context.options) == winner
    )
    if doubt := _doubt(context, sought, support[0].segment, found.answer, is_stated=is_stated):
        context.note_substitute(CHECK_STEP, doubt)
        return Conclusion(None, winner, support, needs_able_model=needs_reasoning)
    features = {
        "seen": log_odds(tally(found.support).get(winner, 0)),
        "pictured": _lead(_picture_scores(context, support), winner, _MAX_LEAD),
        "worded": _lead(worded, winner, 1),
        "reasoning": float(needs_reasoning),
    }
    return Conclusion(
        found.answer,
        winner,
        support,
        kind="options",
        features=features,
        needs_able_model=needs_reasoning,
    )


def _by_scores(context: AskContext) -> Conclusion:
    """Sum each option's scores from the vision model, the frame model and the words."""
    found, options = find_candidates(context), context.options
    detail = f"by search, in place of reading: {format_segments(found.scenes)}"
    context.note_substitute("intention.map", detail)
    fits = {letter: _fit(context, found, option) for letter, option in options.items()}
    moments = _pick_frames(found, np.max(list(fits.values()), axis=0))
    detail = f"the best frames that differ: {format_segments(moments)}"
    context.note_substitute("intention.reduce", detail)
    if not moments:
        return Conclusion()
    findings = inspect_each(context, "inspect.local", moments, context.question)
    worded, seen = _word_scores(context, found.scenes), tally(findings)
    scores = {
        letter: _FIT_SHARE * float(fit.max() if fit.size else 0)
        + math.log(max(seen.get(letter, 0), _MIN_CHANCE))
        + _MENTION_SCORE * worded[letter]
        for letter, fit in fits.items()
    }
    winner = top(scores)
    behind = {letter: score - scores[winner] for letter, score in scores.items()}
    context.note_substitute("answer", f"by points, in place of reasoning: {format_scores(behind)}")
    support = sorted(findings, key=lambda finding: finding.observation != options[winner])
    return Conclusion(options[winner] if only_relevant(findings) else None, winner, support)


def _is_like_the_footage(context: AskContext) -> bool:
    if context.wording.about_now or named_spans(context) or not has_subject(context.question):
        return True
    texts = (context.question, *context.options.values())
    hits = (hit for text in texts for hit in context.footage.search(text, 1))
    return any(score >= MIN_FOUND_SCORE for _, score in hits)


def _doubt(
    context: AskContext, sought: Sought, frame: Segment, answer: str, *, is_stated: bool
) -> str | None:
    """Return the reason why an option cannot be given as the answer, if there is one."""
    if context.wording.negated:
        return "the best match may be the opposite of what is asked for"
    if is_stated:
        return None
    if sought in ("fact", "number", "person") or not founded_reply(answer, context.question):
        return "the option was not read or heard, and a frame cannot show it"
    if not (frame.has_picture and shows_names(context, frame)):
        return "no frame shows what the question names"
    # In "What animal is this?" the option stands for the animal, and is the easier to recognise.
    asked = " ".join(folded_words(context.question))
    things = [
        t
        for t in context.wording.things
        if not re.search(rf"(?:what|which) {re.escape(t)}\b", asked)
    ]
    if not shows_things(context, frame, things):
        return "the frame does not show all that the question assumes"
    return None


def _picture_scores(context: AskContext, findings: list[Finding]) -> dict[str, float]:
    """Score each option by the frame model, on the frames that were looked at."""
    frames = [frame_at(context, f.segment) for f in findings[:_FRAMES] if f.segment.has_picture]
    return {
        letter: max((f.score(context, f"{context.question} {option}") for f in frames), default=0)
        for letter, option in context.options.items()
    }


def _lead(scores: dict[str, float], winner: str, limit: float) -> float:
    rival = max((score for letter, score in scores.items() if letter != winner), default=0)
    return max(-limit, min(limit, scores[winner] - rival))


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
