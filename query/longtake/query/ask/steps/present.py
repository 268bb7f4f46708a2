"""A question about now goes to the newest frames, indexed or not. History would only mislead."""

from dataclasses import replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Segment, listed
from longtake.query.ask.steps.conclusion import conclude
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.wording.question import Wording
from longtake.query.ask.wording.tenses import has_a_subject_of_its_own
from longtake.query.reading.windows import Window

_NEWEST_SECONDS = 4
_BEFORE_THE_END_SECONDS = 0.01


def has_a_present(inquiry: AskContext) -> bool:
    """Say whether "now" can mean the newest footage. All of a file is equally now."""
    windows = inquiry.footage.windows
    has_edge = any(each.until is not None or _is_unended(each) for each in windows)
    return has_edge or not has_a_subject_of_its_own(inquiry.question)


def answer_about_now(inquiry: AskContext, wording: Wording) -> Conclusion:
    newest = [inquiry.footage.quoting(each, wording.words) for each in newest_footage(inquiry)]
    inquiry.note("now", f"the newest footage: {listed(newest)}")
    found = conclude(inquiry, inspect_each(inquiry, "inspect.now", newest, inquiry.question))
    is_stale = any(each.window.until is None and is_halted(each.window) for each in newest)
    return replace(found, sure=found.sure and not is_stale)


def is_halted(window: Window) -> bool:
    """Nothing more of it will be indexed until someone resumes it."""
    return bool(window.damage or (window.activity and window.activity[0] in ("stopped", "failed")))


def newest_footage(inquiry: AskContext) -> list[Segment]:
    newest = []
    for window in _on_air(inquiry):
        for start, end in inquiry.footage.recorded(window)[-1:]:
            time = round(max(start, end - _BEFORE_THE_END_SECONDS), 3)
            newest.append(Segment(window, max(start, round(end - _NEWEST_SECONDS, 3)), end, time))
    return newest


def _on_air(inquiry: AskContext) -> list[Window]:
    """Where some streams are still running, the end of an old recording is not now."""
    windows = inquiry.footage.windows
    unended = [each for each in windows if each.until is None and _is_unended(each)]
    return [each for each in unended if not is_halted(each)] or unended or windows


def _is_unended(window: Window) -> bool:
    return window.stream.live and not (window.damage or window.recording.ending())
