"""HiCrew's agents. Each reads the board that they share, and adds to it."""

from collections import defaultdict
from dataclasses import dataclass, field

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext, Place, chance, numbered, places_of
from longtake.query.ask.context.findings import Finding, Segment, in_order
from longtake.query.ask.local.language import skim
from longtake.query.ask.steps.conclusion import gist, standings, tally
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.strategies.hicrew.causes import trace_cause
from longtake.query.ask.strategies.hicrew.planning import Agent, Profile
from longtake.query.ask.wording.options import as_answer

_SCENES_PER_CHECK = 3
# The rest is for later rounds.
_SHARE_PER_CHECK = 0.5


class Guess(ResponseSchema):
    answer: str
    confidence: float


class Opinion(ResponseSchema):
    reasoning: str
    answers: list[Guess]
    evidence: list[int]
    strength: float
    check: list[int]
    query: str


class Verdict(ResponseSchema):
    reasoning: str
    supported: bool
    answer: str
    evidence: list[int]
    check: list[int]
    query: str


@dataclass
class Board:
    profile: Profile
    timeline: list[Segment]
    """In time order. Agents name its scenes by number."""
    summaries: list[Finding]
    to_check: list[Segment]
    query: str
    checks: list[Finding] = field(default_factory=list)
    checked: set[tuple[tuple[str, float], str]] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    opinions: dict[Agent, dict[str, float]] = field(default_factory=dict)
    """Each agent's confidence in each answer, times the strength of its evidence."""
    cited: list[Segment] = field(default_factory=list)

    @property
    def places(self) -> list[Place]:
        return places_of([*self.timeline, *(each.segment for each in self.checks)])

    def ask_to_check(self, numbers: list[int], query: str) -> bool:
        """Say whether that is anything new."""
        query = query or self.query
        wanted = [
            e for e in numbered(numbers, self.timeline) if (e.place, query) not in self.checked
        ]
        if wanted:
            self.to_check, self.query = wanted, query
        return bool(wanted)

    def seen_in(self, scene: Segment) -> list[Finding]:
        """Return the visual agent's findings there, or else the summary of its frames."""

        def inside(findings: list[Finding]) -> list[Finding]:
            same = (each for each in findings if each.segment.window is scene.window)
            return [each for each in same if scene.start <= each.segment.time < scene.end]

        checks = [each for each in inside(self.checks) if each.relevant]
        return checks or inside(self.summaries)

    def as_data(self, inquiry: AskContext) -> dict[str, object]:
        summaries = {each.segment.place: each.observation for each in self.summaries}
        timeline = [
            {"scene": number, "where": str(each), "caption": each.caption}
            | ({"summary": summaries[each.place]} if each.place in summaries else {})
            | inquiry.footage.words_of(each)
            for number, each in enumerate(self.timeline, 1)
        ]
        checks = [{"where": str(e.segment), "seen": e.observation} for e in in_order(self.checks)]
        return {"timeline": timeline, "checks": checks, "remarks": self.remarks}


def text_agent(inquiry: AskContext, board: Board) -> None:
    step = "agent.text"

    def read() -> Opinion:
        data = board.as_data(inquiry) | {"kind": board.profile.kind}
        return inquiry.fill(
            prompt(__package__, "text_agent"), Opinion, board.places, (), last=False, **data
        )

    if not inquiry.can_reason:
        inquiry.substitute(step, "the answers are matched against the words, in place of reading")
        board.opinions["text"] = tally(skim(inquiry, board.summaries))
    elif opinion := inquiry.one(step, read):
        guesses = ((as_answer(e.answer, inquiry.options), e.confidence) for e in opinion.answers)
        strength = chance(opinion.strength)
        board.opinions["text"] = {said: chance(sure) * strength for said, sure in guesses if said}
        board.cited = numbered(opinion.evidence, board.timeline)
        board.ask_to_check(opinion.check, opinion.query)
        inquiry.note(step, opinion.reasoning)


def visual_agent(inquiry: AskContext, board: Board) -> None:
    scenes, is_first = board.to_check[:_SCENES_PER_CHECK], not board.checked
    board.checked |= {(each.place, board.query) for each in scenes}
    query = f"{board.query} {board.profile.focus}"
    board.checks += inspect_each(inquiry, "agent.visual", scenes, query, _SHARE_PER_CHECK)
    if board.profile.traces_causes and is_first and scenes:
        chain = trace_cause(inquiry, scenes[0], board.seen_in(scenes[0]))
        board.checks += chain.findings
        board.remarks += chain.verdict
    board.opinions["visual"] = tally([each for each in board.checks if each.relevant])


def integration_agent(inquiry: AskContext, board: Board) -> dict[str, float]:
    """Score each answer as the sum of weight, confidence and evidence multiplied."""
    wordings: dict[str, str] = {}
    scores: dict[str, float] = defaultdict(float)
    for agent, opinion in board.opinions.items():
        for answer, backing in opinion.items():
            wording = wordings.setdefault(gist(answer), answer)
            scores[wording] += board.profile.weights[agent] * backing
    inquiry.note("agent.integration", standings(scores) or "no agent has an answer")
    return dict(scores)


def answer_agent(inquiry: AskContext, board: Board, proposed: str | None) -> Verdict | None:
    step = "agent.answer"
    if not inquiry.can_reason:
        inquiry.substitute(step, "the best score stands, in place of a check of its support")
        return None
    data = board.as_data(inquiry) | {"proposed": inquiry.options.get(proposed or "", proposed)}
    verdict = inquiry.one(
        step,
        lambda: inquiry.fill(
            prompt(__package__, "answer_agent"), Verdict, board.places, (), last=True, **data
        ),
    )
    if verdict:
        inquiry.note(step, verdict.reasoning)
    return verdict
