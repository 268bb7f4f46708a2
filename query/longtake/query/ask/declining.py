"""Says why a question has no answer."""

from longtake.core import ranges
from longtake.core.stages import CAPTION, HEAR, READ, SCAN
from longtake.core.text.times import clock
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.local.leads import named_spans
from longtake.query.ask.steps.present import is_halted
from longtake.query.ask.wording.question import Wording
from longtake.query.ask.wording.spoken import asks_what_is_said
from longtake.query.ask.wording.topics import topic_of
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import DeclineReason
from longtake.query.schemas.base import Signal

_SILENCES: dict[DeclineReason, str] = {
    "not_in_footage": "It is not in what is indexed.",
    "not_indexed_yet": "No answer was found so far, and some footage is not indexed yet.",
    "not_all_read": "No answer was found, but not all of the footage was examined.",
}
_OF_ANY_MOMENT = {"happen", "happens", "happened", "happening", "going", "see", "seen", "around"}


def has_footage(inquiry: AskContext) -> bool:
    return any(map(inquiry.footage.recorded, inquiry.footage.windows))


def is_about_an_absent_time(inquiry: AskContext, wording: Wording) -> bool:
    """Say whether the question asks only what there is at a time that no stream has.

    With anything else in it, the time may be one that is spoken or written, as in a timetable.
    """
    if wording.span is None or named_spans(inquiry, wording):
        return False
    return all(e.isdigit() or e in _OF_ANY_MOMENT for e in topic_of(inquiry.question).words)


def decline(inquiry: AskContext, wording: Wording) -> tuple[DeclineReason, str]:
    """Return the reason, and the sentence that stands in for the answer."""
    if not inquiry.footage.windows:
        return "not_indexed_yet", "The library is empty, so there is nothing to answer from."
    if wording.span and is_about_an_absent_time(inquiry, wording):
        may_come = any(map(_has_more_to_come, inquiry.footage.windows))
        said = f"There is no footage at {clock(wording.span[0])} here to answer from."
        return "not_indexed_yet" if may_come else "not_in_footage", said
    windows = [e.window.between(*e.range) for e in named_spans(inquiry, wording)]
    windows = windows or inquiry.footage.windows
    waiting = [each for each in windows if _is_behind(each) or _has_more_to_come(each)]
    why_not = "not_indexed_yet" if waiting else _of_the_indexed(inquiry, wording, windows)
    if not has_footage(inquiry):
        return why_not, "There is no footage here to answer from."
    if why_not == "not_in_footage" and _may_be_missed(inquiry, wording, windows):
        return why_not, "No answer was found in what is indexed."
    # Waiting brings nothing more of a stream that is stopped.
    is_in_vain = waiting and all(map(is_halted, waiting))
    return why_not, _SILENCES["not_all_read" if is_in_vain else why_not]


def _of_the_indexed(inquiry: AskContext, wording: Wording, windows: list[Window]) -> DeclineReason:
    signals: tuple[Signal, ...] = ()
    if wording.phrase:
        signals = wording.phrase.signals
    elif asks_what_is_said(inquiry.question):
        signals = ("speech",)
    is_left_out = any(each in inquiry.without for each in signals or ("speech", "text"))
    is_unseen = has_footage(inquiry) and not inquiry.has_examined
    if inquiry.limited or inquiry.failures or is_left_out or is_unseen:
        return "not_all_read"
    return "not_in_footage" if all(_is_whole(e, signals) for e in windows) else "not_all_read"


def _may_be_missed(inquiry: AskContext, wording: Wording, windows: list[Window]) -> bool:
    """Small models can look for a thing that is named, but they only match speech."""
    if inquiry.can_reason or wording.phrase:
        return False
    spoken = (inquiry.footage.lines_in(each, "speech", 0, each.newest, 1) for each in windows)
    return not wording.things or any(spoken)


def _is_whole(window: Window, signals: tuple[Signal, ...]) -> bool:
    """Words outlast their video, but of its pictures only the keyframes are left."""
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
    recorded = ranges.within(window.coverage().recorded, [window.trim(0, window.end)])
    return any(ranges.minus(recorded, each) for each in settled)
