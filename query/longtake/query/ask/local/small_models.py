"""Runs around every strategy when both models are small.

A small model answers anything, even about what is not there. So a quote of the speech or text is
tried first, and an answer from frames is withdrawn if the footage lacks what the question assumes.
"""

from dataclasses import replace

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.frame_scores import MIN_FOUND_SCORE, find_candidates
from longtake.query.ask.local.quoting import (
    quote_all_speech,
    quote_best_statement,
    quote_named_time,
)
from longtake.query.ask.local.vision import MIN_YES_CHANCE, Probe, look_for
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.counting import mark_words_read
from longtake.query.ask.strategies import run_strategy
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.options import has_yes_or_no
from longtake.query.ask.wording.spoken import asks_what_is_said
from longtake.query.ask.wording.topics import has_subject
from longtake.query.schemas.ask import Strategy

_STEP = "answer.check"
# The frame model overlooks small things, so below this score the vision model is asked as well.
_DOUBTFUL_SCORE = -2.0
_MAX_DOUBTS = 3
_NEGATION = regex(r"\b(?:not|never|no|none|nobody|nothing|neither|except|without)\b|n['\u2019]t\b")


def answer_with_small_models(context: AskContext, strategy: Strategy) -> Conclusion:
    if strategy != "uniform" and (quoted := quote_named_time(context)):
        return quoted
    if strategy == "uniform" or context.wording.about_now or context.wording.counted:
        conclusion = _from_frames(context, strategy)
    else:
        conclusion = _from_words_or_frames(context, strategy)
    # Matching words and pictures may give the opposite of the answer to such a question.
    needs_reasoning = has_yes_or_no(context.options) or _NEGATION.search(context.question)
    return replace(conclusion, sure=False) if needs_reasoning else conclusion


def _from_words_or_frames(context: AskContext, strategy: Strategy) -> Conclusion:
    named, question = named_spans(context), context.question
    for signal in ("speech", "text"):
        mark_words_read(context, signal, named or all_footage(context))
    if context.options:
        return _from_frames(context, strategy)
    if quoted := quote_best_statement(context, named):
        if quoted.is_final or context.footage.best_frame_score(question) < MIN_FOUND_SCORE:
            return quoted.conclusion
        seen = _from_frames(context, strategy)
        return seen if seen.answer else quoted.conclusion
    if asks_what_is_said(question):
        has_topic = " about " in question.rstrip("? ")
        return Conclusion() if has_topic or named else quote_all_speech(context)
    return _from_frames(context, strategy)


def _from_frames(context: AskContext, strategy: Strategy) -> Conclusion:
    """Run the strategy, and withdraw its answer if the footage lacks what the question assumes."""
    conclusion, question = run_strategy.original(context, strategy), context.question
    if conclusion.answer is None or context.wording.about_now:
        return conclusion
    if not has_subject(question) or named_spans(context):
        return conclusion
    hits = (context.footage.search(text, 1) for text in (question, *context.options.values()))
    if not any(score >= MIN_FOUND_SCORE for best in hits for _, score in best):
        context.note_substitute(_STEP, "nothing in the footage is much like the question")
    elif missing := _missing_things(context):
        context.note_substitute(_STEP, f"no frame there seems to show this: {', '.join(missing)}")
    else:
        return conclusion
    return replace(conclusion, answer=None)


def _missing_things(context: AskContext) -> list[str]:
    """Return the question's things that the candidates' words and frames both lack."""
    if not (things := context.wording.things):
        return []
    scenes, scorer, odds = find_candidates(context)
    if not scorer.frames:
        return []
    passages = map(context.footage.words, scenes)
    said = {word for speech, text in passages for word in folded_words(" ".join([speech, *text]))}
    unsaid = (f"a {thing}" for thing in things if said.isdisjoint(folded_words(thing)))
    fits = {thing: scorer.scores(thing) for thing in unsaid}
    probes = [
        Probe(scorer.frames[int((fits[thing] + odds).argmax())], thing)
        for thing in sorted(fits, key=lambda thing: fits[thing].max())[:_MAX_DOUBTS]
        if fits[thing].max() < _DOUBTFUL_SCORE
    ]
    looks = look_for(context, _STEP, probes)
    return [probe.thing for probe, chance in looks if chance < MIN_YES_CHANCE]
