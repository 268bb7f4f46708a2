"""Works out why a question has no answer, and the sentence that says so."""

from longtake.core import ranges
from longtake.core.stages import CAPTION, HEAR, READ, SCAN
from longtake.core.text.times import clock
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.steps.candidates import named_spans
from longtake.query.ask.steps.present import is_halted
from longtake.query.ask.wording.spoken import asks_what_is_said
from longtake.query.ask.wording.topics import topic_of
from longtake.query.reading.coverage import coverage_of, coverage_ranges
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import DeclineReason
from longtake.query.schemas.base import Signal

_MESSAGES: dict[DeclineReason, str] = {
    "not_in_footage": "It is not in what is indexed.",
    "not_indexed_yet": "No answer was found so far, and some footage is not indexed yet.",
    "not_all_read": "No answer was found, but not all of the footage was examined.",
}
_GENERIC_WORDS = {"happen", "happens", "happened", "happening", "going", "see", "seen", "around"}


def has_footage(context: AskContext) -> bool:
    return any(map(context.footage.recorded, context.footage.windows))


def is_about_an_absent_time(context: AskContext) -> bool:
    """Say whether the question asks only what there is at a time that no stream has.

    With anything else in it, the time may be one that is spoken or written, as in a timetable.
    """
    if context.wording.span is None or named_spans(context):
        return False
    return all(w.isdigit() or w in _GENERIC_WORDS for w in topic_of(context.question).words)


def decline(context: AskContext) -> tuple[DeclineReason, str]:
    """Return the reason for declining, and the sentence to give as the answer."""
    if not context.footage.windows:
        return "not_indexed_yet", "The library is empty, so there is nothing to answer from."
    if (span := context.wording.span) and is_about_an_absent_time(context):
        may_come = any(map(_has_more_to_come, context.footage.windows))
        said = f"There is no footage at {clock(span[0])} here to answer from."
        return "not_indexed_yet" if may_come else "not_in_footage", said
    windows = [s.window.between(*s.range) for s in named_spans(context)]
    windows = windows or context.footage.windows
    waiting = [window for window in windows if _is_behind(window) or _has_more_to_come(window)]
    why_not = "not_indexed_yet" if waiting else _reason_when_indexed(context, windows)
    if not has_footage(context):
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
    is_unseen = has_footage(context) and not context.has_examined
    if context.limited or context.failures or is_left_out or is_unseen:
        return "not_all_read"
    return "not_in_footage" if all(_is_whole(w, signals) for w in windows) else "not_all_read"


def _may_be_missed(context: AskContext, windows: list[Window]) -> bool:
    """Say whether small models may have missed the answer. They can only rule out a named thing."""
    if context.models.llm.ability == "full" or context.wording.phrase:
        return False
    spoken = (context.footage.lines_in(w, "speech", 0, w.newest, 1) for w in windows)
    return not context.wording.things or any(spoken)


def _is_whole(window: Window, signals: tuple[Signal, ...]) -> bool:
    """Say whether all of a window could be examined. Expired video matters only for pictures."""
    coverage = coverage_of(window, signals)
    holes = ranges.union([*coverage.failed, *coverage.skipped, *coverage.expired])
    return coverage.whole and bool(signals or not ranges.remove(holes, 0, window.since or 0))


def _has_more_to_come(window: Window) -> bool:
    if window.progress.finished or is_halted(window):
        return False
    return window.end > window.newest or window.progress.plan is None


def _is_behind(window: Window) -> bool:
    """Say whether any of the range is recorded, and has yet to pass a stage."""
    progress, done = window.progress, window.progress.done
    if progress.finished or window.damage or (plan := progress.plan) is None:
        return False
    settled = [done.settled(stage) for stage in (SCAN, HEAR, READ) if plan.recipe(stage.name)]
    if plan.caption:
        settled.append(ranges.union([*done.settled(CAPTION), *done.sound_only]))
    recorded = ranges.within(coverage_ranges(window)["recorded"], [window.trim(0, window.end)])
    return any(ranges.minus(recorded, spans) for spans in settled)
