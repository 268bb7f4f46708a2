"""Answers from frames with small models, and withdraws an answer about what is not there."""

from dataclasses import replace

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.frame_scores import MIN_FOUND_SCORE, find_candidates
from longtake.query.ask.local.vision import MIN_YES_CHANCE, Probe, look_for
from longtake.query.ask.steps.candidates import named_spans
from longtake.query.ask.strategies import run_strategy
from longtake.query.ask.wording.topics import has_subject
from longtake.query.schemas.ask import Strategy

_CHECK_STEP = "answer.check"
# The frame model overlooks small things, so below this score the vision model is asked as well.
_DOUBTFUL_SCORE = -2.0
_MAX_DOUBTS = 3


def answer_from_pictures(context: AskContext, strategy: Strategy) -> Conclusion:
    """Run the strategy, and withdraw its answer if the footage lacks what the question assumes."""
    conclusion, question = run_strategy.original(context, strategy), context.question
    if conclusion.answer is None or context.wording.about_now:
        return conclusion
    if not has_subject(question) or named_spans(context):
        return conclusion
    hits = (context.footage.search(text, 1) for text in (question, *context.options.values()))
    if not any(score >= MIN_FOUND_SCORE for best in hits for _, score in best):
        reason = "nothing in the footage is much like the question"
    elif missing := _missing_things(context):
        reason = f"no frame there seems to show this: {', '.join(missing)}"
    else:
        return conclusion
    context.note_substitute(_CHECK_STEP, reason)
    return replace(conclusion, answer=None)


def _missing_things(context: AskContext) -> list[str]:
    """Return the things that the question mentions but the likeliest scenes do not have."""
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
    looks = look_for(context, _CHECK_STEP, probes)
    return [probe.thing for probe, chance in looks if chance < MIN_YES_CHANCE]
