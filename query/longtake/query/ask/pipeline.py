"""The entry point of `ask`: sets a question up, runs its strategy, and builds the answer."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from longtake.core.config.settings import Settings
from longtake.core.errors import Stopped
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.telemetry import metrics
from longtake.query.ask.context.budget import Budget, CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding
from longtake.query.ask.context.footage import AskFootage
from longtake.query.ask.declining import decline, has_footage, is_about_an_absent_time
from longtake.query.ask.local.stand_ins import choose_stand_ins
from longtake.query.ask.steps.counting import count_phrase
from longtake.query.ask.steps.present import now_means_newest
from longtake.query.ask.strategies import run_strategy
from longtake.query.ask.wording.options import lettered
from longtake.query.ask.wording.question import parse_wording
from longtake.query.ask.wording.topics import new_stems
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import Answer, AskProgress, AskRequest, Strategy


def answer(
    request: AskRequest,
    windows: Sequence[Window],
    index: Index,
    models: Models,
    settings: Settings,
    report: Callable[[AskProgress], None],
) -> Answer:
    outcome = "failed"
    try:
        footage = AskFootage(index, models, windows, request.without)
        wording = parse_wording(request.question)
        about_now = wording.about_now and now_means_newest(footage, request.question)
        context = AskContext(
            footage=footage,
            models=models,
            budget=Budget(
                _limit(request, settings), reserve_last_call=models.llm.ability == "full"
            ),
            question=request.question,
            wording=replace(wording, about_now=about_now),
            options=lettered(request.options),
            without=request.without,
            use_cache=request.cache,
            stand_ins=choose_stand_ins(models),
            report=report,
        )
        result = _as_answer(context, _conclude(context, request.strategy))
        outcome = "answered" if result.answered else "declined"
        return result
    except Stopped:
        outcome = "cancelled"
        raise
    finally:
        metrics.questions.labels(request.strategy, outcome).inc()


def _limit(request: AskRequest, settings: Settings) -> CallCost:
    """Return a question's limits. It may lower those of the service, and not raise them."""
    allowed = (settings.ask_max_calls, settings.ask_max_frames, settings.ask_max_tokens)
    asked = (request.max_calls, request.max_frames, request.max_tokens)
    return CallCost(*(min(most, wish or most) for most, wish in zip(allowed, asked, strict=True)))


def _conclude(context: AskContext, strategy: Strategy) -> Conclusion:
    if not has_footage(context) or is_about_an_absent_time(context):
        return Conclusion()
    if strategy != "uniform" and (count := count_phrase(context)):
        return count
    conclusion = run_strategy(context, strategy)
    if context.failures and not (conclusion.answer or context.has_looked):
        # No footage was seen, so it would be wrong to reply that the footage does not say.
        raise context.failures[-1]
    return conclusion


def _as_answer(context: AskContext, conclusion: Conclusion) -> Answer:
    why_not, text = (None, conclusion.answer) if conclusion.answer else decline(context)
    choice = conclusion.choice
    if choice is None and context.options and has_footage(context):
        choice = next(iter(context.options))
        context.note("answer", "nothing speaks for any option, so the first is picked")
    support = [] if why_not else conclusion.support
    return Answer(
        answer=text,
        choice=choice,
        answered=why_not is None,
        sure=conclusion.sure and not (why_not or context.limited or context.failures),
        why_not=why_not,
        evidence=[_with_quote(context, finding, text).as_evidence() for finding in support],
        examined=context.examined(),
        limited=context.limited,
        coverage=[window.coverage() for window in context.footage.windows],
        trace=context.trace,
        usage=context.budget.usage(),
    )


def _with_quote(context: AskContext, finding: Finding, text: str) -> Finding:
    """Give a finding with no quote the first line in its segment that has most of the answer."""
    segment, wanted = finding.segment, new_stems(text, context.question)
    for signal in ("speech", "text") if wanted and not segment.quote else ():
        for line in context.footage.lines_in(segment.window, signal, *segment.range):
            if 2 * len(wanted & new_stems(line.quote or "", "")) > len(wanted):
                quoted = replace(segment, quote=line.quote, play_from=line.play_from)
                return replace(finding, segment=quoted)
    return finding
