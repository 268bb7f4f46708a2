"""Wraps every strategy when both models are small: tries the words first, and then the pictures.

One calibrated confidence decides between their answers, and whether to give either.
"""

from dataclasses import replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.confidence import decided, rated
from longtake.query.ask.local.pictures import answer_from_pictures
from longtake.query.ask.local.words.answering import answer_from_words
from longtake.query.ask.local.words.overview import describe_footage
from longtake.query.ask.local.words.quoting import quote_all_speech, quote_named_time
from longtake.query.ask.wording.asked import asks_for_all_speech
from longtake.query.ask.wording.visual import sought_by
from longtake.query.schemas.ask import Strategy


def answer_with_small_models(context: AskContext, strategy: Strategy) -> Conclusion:
    if strategy == "uniform":
        return _from_pictures(context, strategy)
    if extracted := quote_named_time(context) or describe_footage(context):
        return extracted
    if context.wording.about_now:
        return _from_pictures(context, strategy)
    if not context.options and asks_for_all_speech(context.question):
        return quote_all_speech(context)
    said = decided(answer_from_words(context))
    # "When does the dog appear?" asks where it is seen, and not where it is spoken of.
    wants_a_frame = sought_by(context.question, context.wording) == "moment"
    if said.sure and not wants_a_frame:
        return said
    seen = _from_pictures(context, strategy)
    if seen.answer and (wants_a_frame or (seen.confidence or 0) > (said.confidence or 0)):
        return seen
    return said if said.answer else replace(seen, choice=seen.choice or said.choice)


def _from_pictures(context: AskContext, strategy: Strategy) -> Conclusion:
    return decided(rated(answer_from_pictures(context, strategy)))
