"""Wraps every strategy when both models are small: tries the words first, and then the pictures.

One calibrated confidence decides between their answers, and whether to give either.
"""

from dataclasses import replace
from functools import partial

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.confidence import decided, disputed, rated
from longtake.query.ask.local.pictures import answer_from_pictures
from longtake.query.ask.local.words.answering import answer_from_words
from longtake.query.ask.local.words.overview import describe_footage
from longtake.query.ask.local.words.quoting import quote_all_speech, quote_named_time
from longtake.query.ask.local.words.reading import is_latin
from longtake.query.ask.local.words.speakers import answer_by_speaker
from longtake.query.ask.wording.asked import as_direct, asks_for_all_speech, is_english
from longtake.query.ask.wording.question import parse_wording
from longtake.query.ask.wording.visual import sought_by
from longtake.query.schemas.ask import Strategy

# The reader's translations are seldom right below this probability.
_MIN_TRANSLATION_CHANCE = 0.05


def answer_with_small_models(context: AskContext, strategy: Strategy) -> Conclusion:
    _reword(context, as_direct(context.question))
    if strategy == "uniform":
        return _from_pictures(context, strategy)
    usual = partial(_from_words_or_pictures, context, strategy)
    if context.footage.has_speakers:
        return answer_by_speaker(context, _in_english(context), usual)
    return usual()


def _from_words_or_pictures(context: AskContext, strategy: Strategy) -> Conclusion:
    if extracted := quote_named_time(context) or describe_footage(context):
        return extracted
    if not context.options and asks_for_all_speech(context.question):
        return quote_all_speech(context)
    english = _in_english(context)
    sought = sought_by(english, parse_wording(english))
    is_in_view_now = context.wording.about_now and sought not in ("fact", "person", "number")
    said = Conclusion() if is_in_view_now else decided(answer_from_words(context, english))
    # "When does the dog appear?" asks where it is seen, and not where it is spoken of.
    wants_a_frame = sought == "moment" and said.kind != "span"
    if (said.sure or (said.answer and sought == "fact")) and not wants_a_frame:
        return said
    if not context.options:
        _reword(context, english)
    seen = _from_pictures(context, strategy)
    if seen.answer and (wants_a_frame or (seen.confidence or 0) > (said.confidence or 0)):
        is_opposed = said.answer and said.choice != seen.choice
        return decided(disputed(seen, said.confidence)) if is_opposed else seen
    if said.answer:
        return said
    # Even a doubtful reading is a better guess at a fact than a frame is.
    return replace(seen, choice=(said.choice if sought == "fact" else None) or seen.choice)


def _reword(context: AskContext, question: str) -> None:
    if question != context.question:
        context.note("answer.wording", f"the question is taken as: {question}")
        wording = replace(parse_wording(question), about_now=context.wording.about_now)
        context.question, context.wording = question, wording


def _in_english(context: AskContext) -> str:
    """Return the question in English if it can be had, since the rules on wording know no other."""
    question = context.question
    if is_english(question) or not is_latin(question):
        return question
    translated, chance = context.models.reader.translate(question)
    return translated if chance >= _MIN_TRANSLATION_CHANCE else question


def _from_pictures(context: AskContext, strategy: Strategy) -> Conclusion:
    return decided(rated(answer_from_pictures(context, strategy)))
