"""HiCrew's planning layer: classifies a question, and picks its agents and their order."""

from dataclasses import dataclass, replace
from typing import Literal

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext, Replaceable
from longtake.query.ask.steps.counting import Unit
from longtake.query.ask.steps.inspection import Side
from longtake.query.ask.steps.present import now_means_newest
from longtake.query.ask.wording.question import QuestionKind

Agent = Literal["text", "visual"]
_BOTH: tuple[Agent, ...] = ("text", "visual")
# Planning is skipped unless a call fits in this share of the budget. The footage needs it more.
_BUDGET_SHARE = 0.2


@dataclass(frozen=True)
class Profile:
    """How one kind of question is answered: each agent's weight, and how far to search."""

    kind: QuestionKind
    weights: dict[Agent, float]
    reads_neighbours: bool = False
    traces_causes: bool = False

    @property
    def focus(self) -> str:
        """A sentence that tells the vision model what to attend to."""
        return prompt(__package__, f"focus_{self.kind}")


_PROFILES = {
    profile.kind: profile
    for profile in (
        Profile("causal", {"text": 0.4, "visual": 0.6}, reads_neighbours=True, traces_causes=True),
        Profile("temporal", {"text": 0.5, "visual": 0.5}, reads_neighbours=True),
        Profile("descriptive", {"text": 0.3, "visual": 0.7}),
    )
}


@dataclass(frozen=True)
class QuestionPlan:
    profile: Profile
    agents: tuple[Agent, ...] = _BOTH
    counting: bool = False
    about_now: bool = False
    unit: Unit | None = None
    ordering: bool = False
    in_words: bool = False
    """What is said or written may settle the question, with no frame captioned."""
    side: Side = "neither"
    """The side of the relevant scenes on which the answer may lie."""


class ClassifyReply(ResponseSchema, title="Classified"):
    reasoning: str
    kind: QuestionKind
    task: Literal["read", "look", "order", "count"]
    unit: Unit
    side: Side
    about_now: bool
    agents: list[Agent]


class OrderReply(ResponseSchema, title="Ordered"):
    reasoning: str
    order: list[Agent]


def classify(context: AskContext) -> QuestionPlan:
    """Classify the question and pick agents, by the language model or else by wording rules."""
    step, wording, source = "plan.classify", context.wording, context.default_source()
    if "planning" in context.without:
        context.note(step, "switched off: both agents, with equal weights")
        equal = Profile("descriptive", dict.fromkeys(_BOTH, 0.5))
        return QuestionPlan(equal, about_now=wording.about_now)
    if can_plan(context) and (
        reply := context.ask_llm(step, "classify", ClassifyReply, source, {})
    ):
        agents = tuple(dict.fromkeys(reply.agents)) or _BOTH
        context.note(step, f"{reply.kind}, for {' and '.join(agents)}: {reply.reasoning}")
        about_now = reply.about_now and not wording.is_lasting
        about_now = about_now and now_means_newest(context.footage, context.question)
        return QuestionPlan(
            _PROFILES[reply.kind],
            agents,
            counting=reply.task == "count",
            about_now=about_now,
            unit=reply.unit,
            ordering=reply.task == "order",
            in_words=reply.task == "read",
            side=reply.side,
        )
    context.note_substitute(step, f"{wording.kind}, by the question's wording")
    counting = wording.counted is not None
    side: Side = wording.anchor.side if wording.anchor else "neither"
    return QuestionPlan(_PROFILES[wording.kind], _BOTH, counting, wording.about_now, side=side)


def order_agents(context: AskContext, plan: QuestionPlan) -> QuestionPlan:
    """Have the language model say which agent goes first. Failing that, the text agent does."""
    if len(plan.agents) == 1 or "planning" in context.without:
        return plan
    step, data = "plan.order", {"kind": plan.profile.kind, "agents": plan.agents}
    if can_plan(context) and (
        reply := context.ask_llm(step, "order_agents", OrderReply, context.default_source(), data)
    ):
        agents = tuple(dict.fromkeys([*reply.order, *plan.agents]))
        context.note(step, f"{', then '.join(agents)}: {reply.reasoning}")
        return replace(plan, agents=agents)
    context.note_substitute(step, "text, then visual, in place of a model's order")
    return replace(plan, agents=_BOTH)


@Replaceable
def can_plan(context: AskContext) -> bool:
    return context.budget.room(CallCost.estimate(0, 0), _BUDGET_SHARE) > 0
