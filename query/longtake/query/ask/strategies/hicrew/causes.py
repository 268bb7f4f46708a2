"""HiCrew's search for "why": backward for the trigger, forward for the consequence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext, places_of
from longtake.query.ask.context.findings import Finding, Segment
from longtake.query.ask.steps.conclusion import as_observations, gist, tally
from longtake.query.ask.steps.inspection import inspect_each

_REACH_SECONDS = 60
_MOST_STEPS = 3
_SHARE_PER_STEP = 0.25
# A trigger that the consequence belies is still some evidence.
_WEIGHT_IN_CONFLICT = 0.5


class Agreement(ResponseSchema):
    reasoning: str
    agree: bool


@dataclass(frozen=True)
class Chain:
    findings: list[Finding]
    verdict: list[str]


def trace_cause(inquiry: AskContext, event: Segment, at_event: Sequence[Finding]) -> Chain:
    footage = inquiry.footage
    trigger = _search(inquiry, "trigger", event, footage.before(event, _REACH_SECONDS))
    consequence = _search(inquiry, "consequence", event, footage.after(event, _REACH_SECONDS))
    if not (trigger and consequence):
        return Chain(trigger + consequence, [])
    agreement = _check(inquiry, trigger, at_event, consequence)
    if agreement is None:
        return Chain(trigger + consequence, [])
    verdict = f"the trigger and the consequence {'agree' if agreement.agree else 'disagree'}"
    inquiry.note("why.agreement", verdict := f"{verdict}: {agreement.reasoning}")
    share = 1 if agreement.agree else _WEIGHT_IN_CONFLICT
    weighed = [
        replace(each, segment=replace(each.segment, weight=each.segment.weight * share))
        for each in trigger + consequence
    ]
    return Chain(weighed, [verdict])


def _search(inquiry: AskContext, sought: str, event: Segment, path: list[Segment]) -> list[Finding]:
    """Go scene by scene away from the event, until one shows what is sought."""
    step, query = f"why.{sought}", prompt(__package__, f"seek_{sought}")
    for segment in path[: _MOST_STEPS if inquiry.can_compare else 1]:
        nearby = replace(segment, weight=event.weight / 2)
        findings = inspect_each(inquiry, step, [nearby], query, _SHARE_PER_STEP)
        if relevant := [each for each in findings if each.relevant]:
            return relevant
    return []


def _check(
    inquiry: AskContext,
    trigger: list[Finding],
    at_event: Sequence[Finding],
    consequence: list[Finding],
) -> Agreement | None:
    if not inquiry.can_reason:
        inquiry.substitute("why.agreement", "their likeliest answers are compared")
        votes = (tally(each) for each in (trigger, consequence))
        leaders = [max(each, key=each.__getitem__, default="") for each in votes]
        return Agreement(reasoning=" and ".join(leaders), agree=len(set(map(gist, leaders))) == 1)
    parts = {"before": trigger, "event": at_event, "after": consequence}
    data = {name: as_observations(inquiry, part) for name, part in parts.items()}
    about = places_of(each.segment for part in parts.values() for each in part)
    return inquiry.one(
        "why.agreement",
        lambda: inquiry.fill(
            prompt(__package__, "agree"), Agreement, about, (), last=False, **data
        ),
    )
