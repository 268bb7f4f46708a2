"""Works out what a result on one stream rests on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, get_args

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.journal import Plan
from longtake.query.reading.coverage_wording import Situation, describe
from longtake.query.schemas.base import Signal
from longtake.query.schemas.coverage import MAX_RANGES_LISTED, Coverage

if TYPE_CHECKING:
    from longtake.query.reading.windows import Window

_STAGES: dict[Signal, str] = {"speech": "hear", "text": "read", "caption": "caption"}


def coverage_of(window: "Window", signals: Sequence[Signal] = ()) -> Coverage:
    """Return a window's coverage, worded for a result that used these signals, or else all."""
    progress, notice = window.progress, window.progress.expired.notice
    coverage = Coverage(
        stream=window.stream.name,
        complete=progress.finished and not window.damage,
        off=_switched_off(progress.plan),
        notes=list(dict.fromkeys([*window.stream.source.notes, *progress.notes])),
        **_lists(window),
    )
    state, cause = window.activity or (None, None)
    situation = Situation(
        since=window.since or 0,
        until=window.end,
        signals=signals or get_args(Signal),
        recorded_until=window.newest,
        is_all_recorded=progress.finished or bool(window.damage or window.recording.ending()),
        state="failed" if window.damage else state,
        cause=window.damage or cause,
        problem=progress.problem,
        notice=notice.text if notice and notice.is_pending else None,
        as_of=window.as_of,
        was_live=window.aired,
    )
    return describe(coverage, situation)


def _lists(window: "Window") -> dict[str, Ranges]:
    done, expired = window.progress.done, window.progress.expired
    recorded = _recorded(window)
    pictured = ranges.minus(recorded, done.sound_only)
    heard, read = ranges.within(done.heard, recorded), ranges.within(done.read, pictured)
    lists = {
        "recorded": recorded,
        "searchable": ranges.within(done.searchable, recorded),
        "sound_only": ranges.within(done.sound_only, recorded),
        "captioned": ranges.within(done.captioned, recorded),
        "heard": ranges.minus(heard, done.wordless),
        "wordless": ranges.within(heard, done.wordless),
        "read": ranges.minus(read, done.unread),
        "unread": ranges.within(read, done.unread),
        "skipped": ranges.within(done.skipped(), recorded),
        "failed": ranges.within(done.failed(), recorded),
        "gaps": [(before[1], after[0]) for before, after in pairwise(recorded)],
    }
    lists = {name: ranges.remove(each, 0, expired.everything.time) for name, each in lists.items()}
    lists["expired"] = ranges.add([], 0, expired.video.time)
    return {
        name: ranges.before(each, min(window.end, window.known_until.get(name, window.end)))
        for name, each in lists.items()
    }


def _recorded(window: "Window") -> Ranges:
    """Return the index's ranges, with the gaps that only the manifests know of."""
    recording, recorded = window.recording, window.progress.done.recorded
    reduced = recorded[-1][1] if recorded else 0
    if window.newest > reduced:
        ahead = ranges.before(recording.recorded_after(reduced), window.newest)
        recorded = ranges.union([*recorded, *ahead])
    # The index closes its oldest gaps. As many are looked up as a reply will list.
    closed_until = min(window.progress.gaps_listed_from, window.end)
    known = len(ranges.before(ranges.remove(recorded, 0, closed_until), window.end))
    if closed_until and known <= MAX_RANGES_LISTED:
        exact = recording.recorded_after(0, closed_until, MAX_RANGES_LISTED + 1)
        start = exact[0][0] if exact else 0
        recorded = ranges.union([*ranges.remove(recorded, start, closed_until), *exact])
    return recorded


def _switched_off(plan: Plan | None) -> list[Signal]:
    return [signal for signal, stage in _STAGES.items() if plan and not plan.recipe(stage)]
