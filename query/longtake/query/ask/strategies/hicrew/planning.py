"""HiCrew's planning layer: what kind of question it is, which agents it needs, and their order."""

from dataclasses import dataclass, replace
from typing import Literal

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.steps.present import has_a_present
from longtake.query.ask.wording.question import Kind, Wording

Agent = Literal["text", "visual"]
BOTH: tuple[Agent, ...] = ("text", "visual")
# On a small budget the calls are better spent on the footage.
_SHARE = 0.2


@dataclass(frozen=True)
class Profile:
    """How one kind of question is answered."""

    kind: Kind
    weights: dict[Agent, float]
    reads_neighbours: bool = False
    traces_causes: bool = False

    @property
    def focus(self) -> str:
        """What the visual agent attends to."""
        return prompt(__package__, f"focus_{self.kind}")


PROFILES = {
    each.kind: each
    for each in (
        Profile("causal", {"text": 0.4, "visual": 0.6}, reads_neighbours=True, traces_causes=True),
        Profile("temporal", {"text": 0.5, "visual": 0.5}, reads_neighbours=True),
        Profile("descriptive", {"text": 0.3, "visual": 0.7}),
    )
}


@dataclass(frozen=True)
class QuestionPlan:
    profile: Profile
    agents: tuple[Agent, ...] = BOTH
    counting: bool = False
    about_now: bool = False


class Classified(ResponseSchema):
    reasoning: str
    kind: Kind
    counting: bool
    about_now: bool
    agents: list[Agent]


class Ordered(ResponseSchema):
    reasoning: str
    order: list[Agent]


def classify(inquiry: AskContext, wording: Wording) -> QuestionPlan:
    step = "plan.classify"
    if "planning" in inquiry.without:
        inquiry.note(step, "switched off: both agents, with equal weights")
        return QuestionPlan(
            Profile("descriptive", dict.fromkeys(BOTH, 0.5)), about_now=wording.about_now
        )
    if _may_plan(inquiry) and (
        reply := inquiry.one(
            step,
            lambda: inquiry.fill(prompt(__package__, "classify"), Classified, inquiry.anywhere()),
        )
    ):
        agents = tuple(dict.fromkeys(reply.agents)) or BOTH
        inquiry.note(step, f"{reply.kind}, for {' and '.join(agents)}: {reply.reasoning}")
        about_now = reply.about_now and not wording.is_lasting and has_a_present(inquiry)
        return QuestionPlan(PROFILES[reply.kind], agents, reply.counting, about_now)
    inquiry.substitute(step, f"{wording.kind}, by the question's wording")
    return QuestionPlan(
        PROFILES[wording.kind], BOTH, wording.counted is not None, wording.about_now
    )


def order_agents(inquiry: AskContext, plan: QuestionPlan) -> QuestionPlan:
    step = "plan.order"
    if len(plan.agents) == 1 or "planning" in inquiry.without:
        return plan

    def ask() -> Ordered:
        data = {"kind": plan.profile.kind, "agents": plan.agents}
        return inquiry.fill(
            prompt(__package__, "order_agents"), Ordered, inquiry.anywhere(), (), last=False, **data
        )

    if _may_plan(inquiry) and (reply := inquiry.one(step, ask)):
        agents = tuple(dict.fromkeys([*reply.order, *plan.agents]))
        inquiry.note(step, f"{', then '.join(agents)}: {reply.reasoning}")
        return replace(plan, agents=agents)
    inquiry.substitute(step, "text, then visual, in place of a model's order")
    return replace(plan, agents=BOTH)


def _may_plan(inquiry: AskContext) -> bool:
    return inquiry.can_reason and inquiry.budget.room(CallCost.guess(0, 0, "full"), _SHARE) > 0
