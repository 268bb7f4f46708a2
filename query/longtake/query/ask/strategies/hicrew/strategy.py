"""HiCrew: a plan, the tree, question-aware captions, and agents that reason and act in rounds."""

from longtake.query.ask.context.budget import CallCost
from longtake.query.ask.context.context import AskContext, numbered
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.local.sightings import count_sightings
from longtake.query.ask.local.vision import listen_to
from longtake.query.ask.steps.candidates import even_moments
from longtake.query.ask.steps.certainty import is_agreed
from longtake.query.ask.steps.conclusion import backers, gist
from longtake.query.ask.steps.counting import count_in
from longtake.query.ask.steps.present import answer_about_now
from longtake.query.ask.strategies.hicrew import agents
from longtake.query.ask.strategies.hicrew.captions import aware_captions
from longtake.query.ask.strategies.hicrew.planning import QuestionPlan, classify, order_agents
from longtake.query.ask.strategies.hicrew.tree import Branch, choose_branches
from longtake.query.ask.wording.options import takes_a_count
from longtake.query.ask.wording.question import Wording

MAX_ROUNDS = 15
_MOST_FRAMES = {"full": 32, "small": 4}
_NEIGHBOURS_OF = 3


def hicrew(inquiry: AskContext, wording: Wording) -> Conclusion:
    plan = classify(inquiry, wording)
    if plan.about_now:
        return answer_about_now(inquiry, wording)
    if plan.counting and not inquiry.can_compare and (count := count_sightings(inquiry, wording)):
        return count
    plan = order_agents(inquiry, plan)
    if not (branches := _branches(inquiry, wording)):
        return Conclusion()
    scenes = [each.segment for each in branches]
    if plan.counting and inquiry.can_compare and takes_a_count(inquiry.options):
        return count_in(inquiry, scenes, inquiry.question)
    summaries = [listen_to(inquiry, "captions.frames", e) for e in scenes if not e.has_picture]
    if "aware-captions" in inquiry.without:
        inquiry.note("captions.frames", "switched off: the stored captions are read")
    else:
        summaries += aware_captions(inquiry, plan.profile, branches)
    timeline = _timeline(inquiry, plan, scenes)
    return _rounds(
        inquiry, plan, agents.Board(plan.profile, timeline, summaries, scenes, inquiry.question)
    )


def _branches(inquiry: AskContext, wording: Wording) -> list[Branch]:
    most = _MOST_FRAMES[inquiry.models.vlm.ability]
    if "tree" not in inquiry.without:
        return choose_branches(inquiry, wording, most)
    inquiry.note("tree.expand", "switched off: the frames are evenly spaced")
    moments = even_moments(inquiry.footage, most)
    return [Branch(inquiry.footage.with_caption(each), [each.time]) for each in moments]


def _timeline(inquiry: AskContext, plan: QuestionPlan, scenes: list[Segment]) -> list[Segment]:
    count = _NEIGHBOURS_OF if plan.profile.reads_neighbours else 0
    timeline = inquiry.footage.with_neighbours(scenes, of=count, each_way=2)
    return sorted(timeline, key=lambda each: each.place)


def _rounds(inquiry: AskContext, plan: QuestionPlan, board: agents.Board) -> Conclusion:
    acting = {"text": agents.text_agent, "visual": agents.visual_agent}
    # With no summaries, nothing has been looked at that an answer could rest on.
    crew = plan.agents if board.summaries else tuple(dict.fromkeys([*plan.agents, "visual"]))
    for _ in range(MAX_ROUNDS):
        for agent in crew:
            acting[agent](inquiry, board)
        scores = agents.integration_agent(inquiry, board)
        proposed = max(scores, key=scores.__getitem__, default=None)
        verdict = agents.answer_agent(inquiry, board, proposed)
        if not verdict or verdict.supported or not board.ask_to_check(verdict.check, verdict.query):
            break
        if inquiry.budget.room(CallCost(calls=3, frames=1), 1) == 0:
            inquiry.cut_short("agent.answer", "it asks for another round, which is past a limit")
            break
        crew = ("visual", "text") if "text" in plan.agents else ("visual",)
    return _conclusion(inquiry, board, proposed, verdict)


def _conclusion(
    inquiry: AskContext, board: agents.Board, proposed: str | None, verdict: agents.Verdict | None
) -> Conclusion:
    cited = numbered(verdict.evidence, board.timeline) if verdict else []
    support: list[Finding] = [seen for scene in cited for seen in board.seen_in(scene)]
    support = support or backers([each for each in board.checks if each.relevant], proposed or "")
    support = support or [seen for scene in board.cited for seen in board.seen_in(scene)]
    is_supported = bool(support) and (verdict.supported if verdict else proposed is not None)
    leaders = {gist(max(e, key=e.__getitem__)) for e in board.opinions.values() if e}
    sure = len(leaders) == 1 and is_agreed(inquiry, board.checks, proposed or "")
    if inquiry.options:
        answer = inquiry.options.get(proposed or "")
        return Conclusion(answer if is_supported else None, proposed, support, sure)
    answer = (verdict and verdict.answer) or proposed
    return Conclusion(answer if is_supported else None, None, support, sure)
