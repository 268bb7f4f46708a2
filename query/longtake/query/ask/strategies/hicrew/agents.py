"""HiCrew's text, visual, integration and answer agents, and the loop that runs them in rounds."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from longtake.core.models.protocols import ResponseSchema
from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext, Replaceable, by_number, clamped
from longtake.query.ask.context.findings import (
    Conclusion,
    Finding,
    Segment,
    format_scores,
    in_time_order,
    only_relevant,
    top,
)
from longtake.query.ask.steps.citing import cite
from longtake.query.ask.steps.conclusion import (
    is_agreed,
    is_disputed,
    normalised,
    sum_by_answer,
    supporting,
    tally,
)
from longtake.query.ask.steps.fitting import fitted
from longtake.query.ask.steps.inspection import inspect_each, past_the_cut
from longtake.query.ask.strategies.hicrew.causes import trace_cause
from longtake.query.ask.strategies.hicrew.planning import Agent, Profile, QuestionPlan
from longtake.query.ask.wording.options import as_answer

MAX_ROUNDS = 15
_SCENES_PER_CHECK = 3
# The rest of the budget is for later rounds.
_BUDGET_SHARE_PER_CHECK = 0.5


class ScoredAnswer(ResponseSchema):
    answer: str
    confidence: float


class TextAgentReply(ResponseSchema, title="Opinion"):
    reasoning: str
    answers: list[ScoredAnswer]
    evidence: list[int]
    strength: float
    check: list[int]
    query: str


class AnswerAgentReply(ResponseSchema, title="Verdict"):
    reasoning: str
    supported: bool
    answer: str
    evidence: list[int]
    quotes: list[str]
    certain: bool
    check: list[int]
    query: str


@dataclass
class Blackboard:
    """The state that HiCrew's agents share. Each reads it and adds to it."""

    plan: QuestionPlan
    timeline: list[Segment]
    """The scenes in time order. Agents refer to them by number."""
    summaries: list[Finding]
    to_check: list[Segment]
    """The scenes that the visual agent is to look at next, with `query`."""
    query: str
    checks: list[Finding] = field(default_factory=list)
    checked: set[tuple[tuple[str, float], str]] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    opinions: dict[Agent, dict[str, float]] = field(default_factory=dict)
    """Each agent's confidence in each answer, times the strength of its evidence."""
    cited: list[Segment] = field(default_factory=list)

    @property
    def profile(self) -> Profile:
        return self.plan.profile

    @property
    def sources(self) -> list[Segment]:
        return [*self.timeline, *(check.segment for check in self.checks)]

    def request_check(self, numbers: list[int], query: str) -> bool:
        """Queue scenes for the visual agent. Return False if all were seen with this query."""
        query, scenes = query or self.query, by_number(numbers, self.timeline)
        if wanted := [scene for scene in scenes if (scene.key, query) not in self.checked]:
            self.to_check, self.query = wanted, query
        return bool(wanted)

    def seen_in(self, scene: Segment) -> list[Finding]:
        """Return the visual agent's findings in a scene, or else the summary of its frames."""
        checks = [check for check in only_relevant(self.checks) if scene.holds(check.segment)]
        return checks or [summary for summary in self.summaries if scene.holds(summary.segment)]

    def as_data(self, context: AskContext, step: str) -> Mapping[str, object]:
        summaries = {summary.segment.key: summary.observation for summary in self.summaries}
        words = context.footage.listed_fields(self.timeline)
        timeline = [
            {"scene": number, "where": str(scene), "caption": scene.caption}
            | ({"summary": summaries[scene.key]} if scene.key in summaries else {})
            | fields
            for number, (scene, fields) in enumerate(zip(self.timeline, words, strict=True), 1)
        ]
        seen = in_time_order(self.checks)
        checks = [{"where": str(check.segment), "seen": check.observation} for check in seen]
        worths = [scene.weight for scene in self.timeline] + [2 * check.relevant for check in seen]
        by_worth = sorted(zip(worths, [*timeline, *checks], strict=True), key=lambda pair: pair[0])
        data = {"timeline": timeline, "checks": checks, "remarks": self.remarks}
        return fitted(context, step, data, [entry for _, entry in by_worth])


def answer_from_timeline(context: AskContext, board: Blackboard) -> Conclusion | None:
    """Run the text and answer agents once, on words alone. Return None if that leaves a doubt."""
    text_agent(context, board)
    if not (scores := integration_agent(context, board)):
        return None
    verdict = answer_agent(context, board, top(scores))
    said = _conclusion(context, board, top(scores), verdict)
    return said if said.answer else None


def run_agents(context: AskContext, board: Blackboard) -> Conclusion:
    """Run the agents in rounds, until the answer agent accepts or has nothing new to check."""
    planned = board.plan.agents
    # With no summaries, nothing has been looked at that an answer could rest on.
    crew = planned if board.summaries else tuple(dict.fromkeys([*planned, "visual"]))
    for _ in range(MAX_ROUNDS):
        for agent in crew:
            (text_agent if agent == "text" else visual_agent)(context, board)
        proposed = top(scores) if (scores := integration_agent(context, board)) else None
        verdict = answer_agent(context, board, proposed)
        if not verdict or verdict.supported:
            break
        if not board.request_check(verdict.check, verdict.query):
            break
        if context.budget.room(CallCost(calls=3, frames=1)) == 0:
            context.note_limit("agent.answer", "it asks for another round, which is past a limit")
            break
        crew = ("visual", "text") if "text" in planned else ("visual",)
    return _conclusion(context, board, proposed, verdict)


@Replaceable
def text_agent(context: AskContext, board: Blackboard) -> None:
    """Have the language model score answers from scenes' words, and pick scenes to look at."""
    data = {**board.as_data(context, "agent.text"), "kind": board.profile.kind}
    if reply := context.ask_llm("agent.text", "text_agent", TextAgentReply, board.sources, data):
        board.opinions["text"] = {
            answer: clamped(guess.confidence) * clamped(reply.strength)
            for guess in reply.answers
            if (answer := as_answer(guess.answer, context.options))
        }
        board.cited = by_number(reply.evidence, board.timeline)
        board.request_check(reply.check, reply.query)
        context.note("agent.text", reply.reasoning)


def visual_agent(context: AskContext, board: Blackboard) -> None:
    """Score the answers from the frames of the queued scenes. For a "why", trace the cause too."""
    scenes, is_first = board.to_check[:_SCENES_PER_CHECK], not board.checked
    board.checked |= {(scene.key, board.query) for scene in scenes}
    query = f"{board.query} {board.profile.focus}"
    shown = past_the_cut(context, scenes, board.plan.side)
    board.checks += inspect_each(context, "agent.visual", shown, query, _BUDGET_SHARE_PER_CHECK)
    if board.profile.traces_causes and is_first and scenes:
        chain = trace_cause(context, scenes[0], board.seen_in(scenes[0]))
        board.checks += chain.findings
        board.remarks += chain.remarks
    board.opinions["visual"] = tally(only_relevant(board.checks))


def integration_agent(context: AskContext, board: Blackboard) -> dict[str, float]:
    """Score each answer as the sum, over the agents, of weight x confidence x evidence."""
    scores = sum_by_answer(
        (answer, board.profile.weights[agent] * score)
        for agent, opinion in board.opinions.items()
        for answer, score in opinion.items()
    )
    context.note("agent.integration", format_scores(scores) or "no agent has an answer")
    return scores


@Replaceable
def answer_agent(
    context: AskContext, board: Blackboard, proposed: str | None
) -> AnswerAgentReply | None:
    """Check that the evidence supports the proposed answer, and put it in its final form."""
    step, sources = "agent.answer", board.sources
    data = {
        **board.as_data(context, step),
        "proposed": context.options.get(proposed or "", proposed),
    }
    if reply := context.ask_llm(step, "answer_agent", AnswerAgentReply, sources, data, last=True):
        context.note(step, reply.reasoning)
    return reply


def _conclusion(
    context: AskContext, board: Blackboard, proposed: str | None, verdict: AnswerAgentReply | None
) -> Conclusion:
    cited = by_number(verdict.evidence, board.timeline) if verdict else []
    support = (
        [seen for scene in cited for seen in board.seen_in(scene)]
        or supporting(only_relevant(board.checks), proposed or "")
        or [seen for scene in board.cited for seen in board.seen_in(scene)]
    )
    leaders = {normalised(top(opinion)) for opinion in board.opinions.values() if opinion}
    if context.options:
        answer, choice = context.options.get(proposed or ""), proposed
    else:
        answer, choice = (verdict and verdict.answer) or proposed, None
    is_backed, is_supported = is_agreed(context, board.checks, proposed or ""), proposed is not None
    if verdict:
        read = [Finding(scene, "") for scene in (*cited, *board.timeline)]
        citation = cite(context, verdict.quotes, support, read)
        is_certain = verdict.certain and citation.is_genuine
        # With no frame seen, only words that are really there, and leave no doubt, make an answer.
        is_supported = verdict.supported and (bool(support) or is_certain)
        is_stated = citation.states(context, answer or "")
        is_stated = is_stated and not is_disputed(context, board.checks, proposed or "")
        support, is_backed = citation.support, is_certain and (is_backed or is_stated)
    sure = len(leaders) == 1 and is_backed
    return Conclusion(answer if is_supported and support else None, choice, support, sure)
