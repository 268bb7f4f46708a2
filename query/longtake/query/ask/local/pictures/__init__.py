"""Answers from frames with small models, but only what a frame can show."""

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.local.pictures.moments import best_moments, find_moment
from longtake.query.ask.local.pictures.options import choose_option
from longtake.query.ask.local.pictures.ordering import answer_by_order
from longtake.query.ask.local.pictures.sights import describe, name_person, say_yes_or_no
from longtake.query.ask.wording.options import accepts_a_count
from longtake.query.ask.wording.visual import sought_by
from longtake.query.schemas.ask import Strategy


def answer_from_pictures(context: AskContext, strategy: Strategy) -> Conclusion:
    """Return an answer with the features for its confidence, or else a conclusion with none."""
    sought = sought_by(context.question, context.wording)
    if context.wording.counted and accepts_a_count(context.options):
        return best_moments(context)
    if context.options:
        return answer_by_order(context) or choose_option(context, strategy, sought)
    match sought:
        case "sight":
            return describe(context, strategy)
        case "yes_or_no":
            return say_yes_or_no(context)
        case "moment":
            return find_moment(context)
        case "presence":
            return find_moment(context, opening="Yes, at")
        case "person":
            return name_person(context)
        case "number" | "reasoning":
            return best_moments(context)
        case "fact":
            context.note("answer.pictures", "left out: it asks for nothing that a frame shows")
            return Conclusion()
