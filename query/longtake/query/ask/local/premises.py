"""A small model answers anything, so what a question takes for granted is checked for it."""

from dataclasses import replace

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.leads import find_leads, named_spans
from longtake.query.ask.local.vision import look_for
from longtake.query.ask.wording.question import Wording
from longtake.query.ask.wording.things import has_subject

STEP = "answer.check"
LEAST_POINTS = 0.5
# The frame model overlooks small things, so only the vision model can confirm its doubt.
_DOUBTFUL_POINTS = -2.0
# Above a half, since a small model leans to yes.
LEAST_CHANCE = 0.6
_MOST_DOUBTS = 3


def checked(inquiry: AskContext, wording: Wording, conclusion: Conclusion) -> Conclusion:
    if inquiry.can_reason or inquiry.can_compare or conclusion.answer is None:
        return conclusion
    if wording.about_now or not has_subject(inquiry.question) or named_spans(inquiry, wording):
        return conclusion
    if not any(_is_found(inquiry, e) for e in (inquiry.question, *inquiry.options.values())):
        inquiry.substitute(STEP, "nothing in the footage is much like the question")
    elif missing := _missing(inquiry, wording):
        inquiry.substitute(STEP, f"no frame there seems to show this: {', '.join(missing)}")
    else:
        return conclusion
    return replace(conclusion, answer=None)


def _is_found(inquiry: AskContext, text: str) -> bool:
    return any(points >= LEAST_POINTS for _, points in inquiry.footage.search(text, 1))


def _missing(inquiry: AskContext, wording: Wording) -> list[str]:
    """Return the question's things that are neither in the words nor in the frames near it."""
    if not wording.things or not (leads := find_leads(inquiry, wording)).reel.frames:
        return []
    passages = map(inquiry.footage.words, leads.scenes)
    said = {word for speech, text in passages for word in folded_words(" ".join([speech, *text]))}
    fits = {
        e: leads.reel.points(f"a {e}") for e in wording.things if said.isdisjoint(folded_words(e))
    }
    doubted = sorted(fits, key=lambda each: fits[each].max())[:_MOST_DOUBTS]
    sought = [
        (leads.reel.frames[int((fits[each] + leads.odds).argmax())], f"a {each}")
        for each in doubted
        if fits[each].max() < _DOUBTFUL_POINTS
    ]
    return [thing for _, thing, chance in look_for(inquiry, STEP, sought) if chance < LEAST_CHANCE]
