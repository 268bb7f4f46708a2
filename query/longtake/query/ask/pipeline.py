"""The entry point of `ask`: runs a strategy, and builds the answer or says why there is none."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from longtake.core import ranges
from longtake.core.config.settings import Settings
from longtake.core.errors import LimitLearned, Stopped
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.stages import CAPTION, HEAR, READ, SCAN
from longtake.core.telemetry import metrics
from longtake.core.text.times import clock
from longtake.query.ask.context.budget import Budget, CallCost
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding
from longtake.query.ask.context.footage import AskFootage
from longtake.query.ask.conversations import StoredAnswer, as_known_in, keep_answer
from longtake.query.ask.local.stand_ins import choose_stand_ins
from longtake.query.ask.steps import follow_up
from longtake.query.ask.steps.candidates import named_spans
from longtake.query.ask.steps.counting import count_phrase
from longtake.query.ask.steps.present import is_halted, now_means_newest
from longtake.query.ask.strategies import run_strategy
from longtake.query.ask.wording.options import lettered
from longtake.query.ask.wording.question import parse_wording
from longtake.query.ask.wording.spoken import asks_what_is_said
from longtake.query.ask.wording.topics import keywords, new_stems
from longtake.query.people.finding import coverage_with_people
from longtake.query.reading.coverage import coverage_of, coverage_ranges
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import Answer, AskProgress, AskRequest, DeclineReason, Strategy
from longtake.query.schemas.base import Signal
from longtake.query.schemas.coverage import Coverage
from longtake.query.tools.scope import ToolScope

_MESSAGES: dict[DeclineReason, str] = {
    "not_in_footage": "It is not in what is indexed.",
    "not_indexed_yet": "No answer was found so far, and some footage is not indexed yet.",
    "not_all_read": "No answer was found, but not all of the footage was examined.",
    "needs_able_model": (
        "The local models cannot answer this, since it takes reasoning over the footage. "
        "That needs a larger model."
    ),
}
_NOT_NEARBY = "No answer was found near the last one. To search all of the footage, ask afresh."
# A server may teach its limits one at a time: on pictures, on text, and then on both.
_MAX_REPLANS = 5
_GENERIC_WORDS = {"happen", "happens", "happened", "happening", "going", "see", "seen", "around"}


def answer(
    request: AskRequest,
    windows: Sequence[Window],
    conversation: Sequence[StoredAnswer],
    index: Index,
    models: Models,
    settings: Settings,
    report: Callable[[AskProgress], None],
) -> Answer:
    outcome = "failed"
    try:
        earlier = [as_known_in(stored, windows) for stored in conversation]
        wording = parse_wording(request.question)
        is_small = models.llm.ability != "full"
        refers_back = earlier and not wording.about_now and follow_up.refers_back(request.question)
        is_unresolved = is_small and refers_back
        place = follow_up.around_last_answer(earlier) if is_unresolved else None
        footage = AskFootage(index, models, [place] if place else windows, request.without)
        about_now = wording.about_now and now_means_newest(footage, request.question)
        context = AskContext(
            footage=footage,
            tool_scope=ToolScope(index, models, footage.windows, request.without),
            models=models,
            budget=_budget(request, settings, models),
            question=request.question,
            wording=replace(wording, about_now=about_now),
            options=lettered(request.options),
            earlier=earlier,
            without=request.without,
            use_cache=request.cache,
            stand_ins=choose_stand_ins(models),
            report=report,
        )
        if place:
            context.note_substitute(follow_up.STEP, "asked of the footage around the last answer")
        result = _as_answer(context, _conclude_within_limits(context, request.strategy))
        if is_unresolved:
            # What the question refers to was not worked out, so no confidence was fitted to this.
            result.sure, result.confidence = False, None
        if place and result.why_not == "not_in_footage":
            result.why_not, result.answer = "not_all_read", _NOT_NEARBY
        result.id = keep_answer(request, result, windows)
        outcome = "answered" if result.answered else "declined"
        return result
    except Stopped:
        outcome = "cancelled"
        raise
    finally:
        metrics.questions.labels(request.strategy, outcome).inc()


def _budget(request: AskRequest, settings: Settings, models: Models) -> Budget:
    """Return a question's budget: the service's limits, or the request's where lower."""
    allowed = (settings.ask_max_calls, settings.ask_max_frames, settings.ask_max_tokens)
    asked = (request.max_calls, request.max_frames, request.max_tokens)
    limit = CallCost(*(min(most, wish or most) for most, wish in zip(allowed, asked, strict=True)))
    return Budget(limit, reserve_last_call=models.llm.ability == "full")


def _conclude_within_limits(context: AskContext, strategy: Strategy) -> Conclusion:
    """Conclude, and start again whenever a server shows that it has a lower limit."""
    for _ in range(_MAX_REPLANS):
        try:
            return _conclude(context, strategy)
        except LimitLearned as error:
            context.start_again(str(error))
    return _conclude(context, strategy)


def _conclude(context: AskContext, strategy: Strategy) -> Conclusion:
    if not _has_footage(context) or _is_about_an_absent_time(context):
        return Conclusion()
    is_able = context.models.llm.ability == "full"
    if strategy == "agent" and not is_able:
        context.note_substitute("agent", "`auto` runs instead: a small model cannot call tools")
        strategy = "auto"
    holds_conversation = is_able and strategy in ("auto", "agent") and not context.wording.about_now
    if context.earlier and is_able and not holds_conversation:
        follow_up.restate(context)
    elif context.earlier and is_able:
        # What is to be counted may be in an earlier question, so that is left to the agent.
        context.wording = replace(context.wording, phrase=None)
    if strategy != "uniform" and (count := count_phrase(context)):
        return count
    conclusion = run_strategy(context, strategy)
    if context.failures and not (conclusion.answer or context.has_looked):
        # No footage was seen, so it would be wrong to reply that the footage does not say.
        raise context.failures[-1]
    return conclusion


def _as_answer(context: AskContext, conclusion: Conclusion) -> Answer:
    why_not, text = (None, conclusion.answer) if conclusion.answer else _decline(context)
    if why_not and conclusion.needs_able_model:
        why_not, text = "needs_able_model", _MESSAGES["needs_able_model"]
    choice = conclusion.choice
    if choice is None and context.options and _has_footage(context):
        choice = next(iter(context.options))
        context.note("answer", "nothing speaks for any option, so the first is picked")
    if why_not and conclusion.instead:
        text = _with_what_is_said(conclusion.instead, why_not)
    is_cited = why_not in (None, "needs_able_model") or conclusion.instead
    support = conclusion.support if is_cited else []
    if not why_not:
        support = [_with_quote(context, finding, text) for finding in support]
    chance = None if why_not else conclusion.confidence
    return Answer(
        answer=text,
        choice=choice,
        answered=why_not is None,
        sure=conclusion.sure and not (why_not or context.limited or context.failures),
        confidence=None if chance is None else math.floor(chance * 100) / 100,
        why_not=why_not,
        evidence=[finding.as_evidence() for finding in support],
        examined=context.examined(),
        limited=context.limited,
        coverage=[_coverage(context, window) for window in context.footage.windows],
        trace=context.trace,
        usage=context.budget.usage(),
    )


def _coverage(context: AskContext, window: Window) -> Coverage:
    if window.stream.name in context.unheard_in:
        return coverage_with_people(window, ["voice"])
    if not context.uses_voices:
        return window.coverage()
    return coverage_with_people(window, ["speech", "voice"])


def _with_what_is_said(instead: str, why_not: DeclineReason) -> str:
    """Word a decline that has something to tell, as when the question assumes something false."""
    stop = "." if instead[-1].isalnum() else ""
    more = ", but some footage is not indexed yet" if why_not == "not_indexed_yet" else ""
    return f"The footage says: {instead}{stop} No answer was found to the question as asked{more}."


def _with_quote(context: AskContext, finding: Finding, text: str) -> Finding:
    """If a finding has no quote, add its segment's first line with most of the answer's words."""
    segment, wanted = finding.segment, new_stems(text, context.question)
    for signal in ("speech", "text") if wanted and not segment.quote else ():
        for line in context.footage.lines_in(segment.window, signal, *segment.range):
            if 2 * len(wanted & new_stems(line.quote or "", "")) > len(wanted):
                quoted = replace(segment, quote=line.quote, play_from=line.play_from)
                return replace(finding, segment=quoted)
    return finding


def _has_footage(context: AskContext) -> bool:
    return any(map(context.footage.recorded, context.footage.windows))


def _is_about_an_absent_time(context: AskContext) -> bool:
    """Say whether the question only asks what happens at a time, and no stream has that time.

    If it has other keywords, the time may be one that is spoken or written, as in a timetable.
    """
    if context.wording.span is None or named_spans(context):
        return False
    return all(w.isdigit() or w in _GENERIC_WORDS for w in keywords(context.question))


def _decline(context: AskContext) -> tuple[DeclineReason, str]:
    """Return the reason for declining, and the sentence to give as the answer."""
    if not context.footage.windows:
        return "not_indexed_yet", "The library is empty, so there is nothing to answer from."
    if (span := context.wording.span) and _is_about_an_absent_time(context):
        may_come = any(map(_has_more_to_come, context.footage.windows))
        said = f"There is no footage at {clock(span[0])} here to answer from."
        return "not_indexed_yet" if may_come else "not_in_footage", said
    windows = [s.window.between(*s.range) for s in named_spans(context)]
    windows = windows or context.footage.windows
    waiting = [window for window in windows if _is_behind(window) or _has_more_to_come(window)]
    why_not = "not_indexed_yet" if waiting else _reason_when_indexed(context, windows)
    if not _has_footage(context):
        return why_not, "There is no footage here to answer from."
    if why_not == "not_in_footage" and _may_be_missed(context, windows):
        return why_not, "No answer was found in what is indexed."
    # A stopped stream will not catch up, so the user is not told to wait.
    will_not_come = waiting and all(map(is_halted, waiting))
    return why_not, _MESSAGES["not_all_read" if will_not_come else why_not]


def _reason_when_indexed(context: AskContext, windows: list[Window]) -> DeclineReason:
    signals: tuple[Signal, ...] = ()
    if phrase := context.wording.phrase:
        signals = phrase.signals
    elif asks_what_is_said(context.question):
        signals = ("speech",)
    is_left_out = any(signal in context.without for signal in signals or ("speech", "text"))
    by_voice = [w for w in windows if context.uses_voices or w.stream.name in context.unheard_in]
    if not all(_coverage(context, window).whole for window in by_voice):
        return "not_all_read"
    windows = [window for window in windows if window.stream.name not in context.unheard_in]
    is_unseen = _has_footage(context) and not context.has_examined
    if context.limited or context.failures or is_left_out or is_unseen:
        return "not_all_read"
    return "not_in_footage" if all(_is_whole(w, signals) for w in windows) else "not_all_read"


def _may_be_missed(context: AskContext, windows: list[Window]) -> bool:
    """Say whether "not in the footage" may be wrong, as the model is small or read only parts."""
    if context.wording.phrase:
        return False
    if context.models.llm.ability == "full":
        return not all(map(context.has_read, windows))
    spoken = (context.footage.lines_in(w, "speech", 0, w.newest, 1) for w in windows)
    return not context.wording.things or any(spoken)


def _is_whole(window: Window, signals: tuple[Signal, ...]) -> bool:
    """Say whether a window is fully indexed for `signals`. With none, expired video fails it."""
    coverage = coverage_of(window, signals)
    holes = ranges.union([*coverage.failed, *coverage.skipped, *coverage.expired])
    return coverage.whole and bool(signals or not ranges.remove(holes, 0, window.since or 0))


def _has_more_to_come(window: Window) -> bool:
    if window.progress.finished or is_halted(window):
        return False
    return window.end > window.newest or window.progress.plan is None


def _is_behind(window: Window) -> bool:
    """Say whether a window has recorded footage that some stage has not finished."""
    progress, done = window.progress, window.progress.done
    if progress.finished or window.damage or (plan := progress.plan) is None:
        return False
    settled = [done.settled(stage) for stage in (SCAN, HEAR, READ) if plan.recipe(stage.name)]
    if plan.caption:
        settled.append(ranges.union([*done.settled(CAPTION), *done.sound_only]))
    recorded = ranges.within(coverage_ranges(window)["recorded"], [window.trim(0, window.end)])
    return any(ranges.minus(recorded, spans) for spans in settled)
