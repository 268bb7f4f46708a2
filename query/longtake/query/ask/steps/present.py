"""Answers a question about "now" from the newest frames, whether or not they are indexed yet.

Earlier footage is not read, since it makes such answers worse.
"""

from dataclasses import replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Segment, format_segments
from longtake.query.ask.context.footage import AskFootage
from longtake.query.ask.steps.conclusion import conclude
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.wording.question import has_subject_besides_now
from longtake.query.reading.windows import Window

_NEWEST_SECONDS = 4
_BEFORE_THE_END_SECONDS = 0.01


def answer_about_now(context: AskContext) -> Conclusion:
    newest = [
        context.footage.with_quote(s, context.wording.signal) for s in newest_footage(context)
    ]
    context.note("now", f"the newest footage: {format_segments(newest)}")
    seen = inspect_each(context, "inspect.now", newest, context.question, look_again=False)
    found = conclude(context, seen)
    is_stale = any(segment.window.until is None and is_halted(segment.window) for segment in newest)
    return replace(found, sure=found.sure and not is_stale)


def now_means_newest(footage: AskFootage, question: str) -> bool:
    """Say whether a "now" in the question can mean the newest footage.

    It can on a live stream that has not ended, or with `--until`. Otherwise it can only if the
    question has no other subject, as with "What is happening now?".
    """
    has_edge = any(window.until is not None or _is_unended(window) for window in footage.windows)
    return has_edge or not has_subject_besides_now(question)


def is_halted(window: Window) -> bool:
    """Say whether a stream is damaged, stopped or failed, so no more of it is being indexed."""
    return bool(window.damage or (window.activity and window.activity[0] in ("stopped", "failed")))


def newest_footage(context: AskContext) -> list[Segment]:
    """Return the last few seconds of each running live stream, or else of the other streams."""
    windows, newest = context.footage.windows, []
    unended = [window for window in windows if window.until is None and _is_unended(window)]
    for window in [window for window in unended if not is_halted(window)] or unended or windows:
        for start, end in context.footage.recorded(window)[-1:]:
            time = round(max(start, end - _BEFORE_THE_END_SECONDS), 3)
            newest.append(Segment(window, max(start, round(end - _NEWEST_SECONDS, 3)), end, time))
    return newest


def _is_unended(window: Window) -> bool:
    return window.stream.live and not (window.damage or window.has_ended)
