"""Makes a follow-up question stand alone, for a strategy that holds no conversation."""

from collections.abc import Sequence
from dataclasses import replace

from longtake.core.models.protocols import ResponseSchema
from longtake.query.ask.context.context import AskContext, EarlierAnswer
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.question import parse_wording
from longtake.query.reading.windows import Window
from longtake.query.schemas.base import MAX_TEXT_LENGTH

STEP = "follow-up"
_NEAR_SECONDS = 20
_REFERS_BACK = regex(
    r"\b(?:he|she|it|they|him|her|them|his|hers|its|their|those|these|then|next|afterwards)\b"
    r"|\b(?:that|there|one)\W*$|^\W*(?:and|but|so|(?:what|how) about|why\W*$)"
)


class RestatedReply(ResponseSchema, title="Restated"):
    question: str


def restate(context: AskContext) -> None:
    """Have the language model rewrite the question with what it refers to."""
    earlier = [{"question": each.question, "answer": each.answer} for each in context.earlier]
    sources = [place for each in context.earlier for place in each.places]
    data = {"earlier": earlier}
    reply = context.ask_llm(
        STEP, "restate", RestatedReply, sources or context.default_source(), data
    )
    if reply and (question := reply.question[:MAX_TEXT_LENGTH]):
        context.note(STEP, f"the question is taken as: {question}")
        about_now = context.wording.about_now
        context.question = question
        context.wording = replace(parse_wording(question), about_now=about_now)


def refers_back(question: str) -> bool:
    return bool(_REFERS_BACK.search(question))


def around_last_answer(earlier: Sequence[EarlierAnswer]) -> Window | None:
    """Return the footage around the last answer's evidence, if there was any.

    A small model cannot work out what "she" stands for, but it can be shown only that place.
    """
    places = next((each.places for each in reversed(earlier) if each.places), None)
    if not places:
        return None
    window, (start, end) = places[0].window, places[0].range
    return window.between(max(0, start - _NEAR_SECONDS), min(window.end, end + _NEAR_SECONDS))
