"""HiCrew's step for "why": looks before an event for its trigger, and after for its result."""

from dataclasses import replace
from typing import NamedTuple

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext, Replaceable
from longtake.query.ask.context.findings import Finding, Segment, only_relevant
from longtake.query.ask.steps.conclusion import as_observations
from longtake.query.ask.steps.fitting import fitted
from longtake.query.ask.steps.inspection import inspect_each

AGREEMENT_STEP = "why.agreement"
_REACH_SECONDS = 60
_MAX_SCENES_EACH_WAY = 3
_BUDGET_SHARE_PER_SCENE = 0.25
# A trigger and a consequence that disagree are still some evidence.
_WEIGHT_IN_CONFLICT = 0.5


class Agreement(ResponseSchema):
    reasoning: str
    agree: bool


class CausalChain(NamedTuple):
    """What was seen before and after an event, and a remark on whether the two agree."""

    findings: list[Finding]
    remarks: list[str]


@Replaceable
def trace_cause(
    context: AskContext, event: Segment, seen: list[Finding], *, scenes: int = _MAX_SCENES_EACH_WAY
) -> CausalChain:
    """Look up to `scenes` scenes either side of an event for its trigger and consequence."""
    footage = context.footage
    trigger = _search(context, "trigger", event, footage.before(event, _REACH_SECONDS)[:scenes])
    result = _search(context, "consequence", event, footage.after(event, _REACH_SECONDS)[:scenes])
    if not (trigger and result and (check := check_agreement(context, trigger, seen, result))):
        return CausalChain(trigger + result, [])
    verdict = f"the trigger and the consequence {'agree' if check.agree else 'disagree'}"
    context.note(AGREEMENT_STEP, remark := f"{verdict}: {check.reasoning}")
    share = 1 if check.agree else _WEIGHT_IN_CONFLICT
    weighted = [
        replace(finding, segment=replace(finding.segment, weight=finding.segment.weight * share))
        for finding in trigger + result
    ]
    return CausalChain(weighted, [remark])


def _search(context: AskContext, target: str, event: Segment, path: list[Segment]) -> list[Finding]:
    """Examine the scenes of `path` in turn, and return the first relevant findings."""
    step, query = f"why.{target}", prompt(__package__, f"seek_{target}")
    for segment in path:
        nearby = replace(segment, weight=event.weight / 2)
        share = _BUDGET_SHARE_PER_SCENE
        findings = inspect_each(context, step, [nearby], query, share, look_again=False)
        if relevant := only_relevant(findings):
            return relevant
    return []


@Replaceable
def check_agreement(
    context: AskContext, before: list[Finding], event: list[Finding], after: list[Finding]
) -> Agreement | None:
    """Ask the language model whether the trigger, the event and the consequence are consistent."""
    parts = {"before": before, "event": event, "after": after}
    listed = {name: as_observations(context, part) for name, part in parts.items()}
    spare = [entry for entries in listed.values() for entry in entries[1:]]
    data = fitted(context, AGREEMENT_STEP, listed, spare)
    sources = [finding.segment for finding in before + event + after]
    return context.ask_llm(AGREEMENT_STEP, "agree", Agreement, sources, data)
