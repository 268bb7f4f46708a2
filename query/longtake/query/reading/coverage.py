"""Works out a stream's coverage: which ranges were recorded, and which each stage has indexed."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.stages import ON_BY_DEFAULT, OPT_IN, STAGES, WINDOWED, Stage, StageSignal
from longtake.query.reading.coverage_wording import Situation, describe
from longtake.query.schemas.coverage import MAX_RANGES_LISTED, Coverage

if TYPE_CHECKING:
    from longtake.query.reading.windows import Window


def coverage_of(window: "Window", signals: Sequence[StageSignal] = ()) -> Coverage:
    """Return a window's coverage, with a summary and remarks about these signals.

    The default is all but "face" and "voice", whose stages count only when they are named.
    """
    progress, notice = window.progress, window.progress.expired.notice
    stages = [stage for stage in STAGES if not stage.opt_in or stage.signal in signals]
    uses_people = any(stage in stages for stage in OPT_IN)
    problems = [progress.problem, progress.people_problem if uses_people else None]
    coverage = Coverage(
        stream=window.stream.name,
        complete=(progress.is_all_done if uses_people else progress.finished) and not window.damage,
        off=[
            stage.signal
            for stage in stages
            if progress.plan and not progress.plan.recipe(stage.name)
        ],
        notes=list(dict.fromkeys([*window.stream.source.notes, *progress.notes])),
        **coverage_ranges(window, stages),
    )
    state, cause = window.activity or (None, None)
    situation = Situation(
        since=window.since or 0,
        until=window.end,
        signals=signals or [stage.signal for stage in ON_BY_DEFAULT],
        recorded_until=window.newest,
        is_all_recorded=progress.finished or window.has_ended or bool(window.damage),
        state="failed" if window.damage else state,
        cause=window.damage or cause,
        problem="; ".join(filter(None, problems)) or None,
        notice=notice.text if notice and notice.is_pending else None,
        as_of=window.as_of,
        was_live=window.aired,
    )
    return describe(coverage, situation)


def coverage_ranges(window: "Window", stages: Sequence[Stage] = ON_BY_DEFAULT) -> dict[str, Ranges]:
    """Return a window's coverage ranges by list name. `skipped` and `failed` are of `stages`."""
    done, expired = window.progress.done, window.progress.expired
    recorded = _recorded(window)
    pictured = ranges.minus(recorded, done.sound_only)
    lists = {
        "recorded": recorded,
        "searchable": ranges.within(done.searchable, recorded),
        "sound_only": ranges.within(done.sound_only, recorded),
        "captioned": ranges.within(done.captioned, recorded),
        "skipped": ranges.within(done.skipped(stages), recorded),
        "failed": ranges.within(done.failed(stages), recorded),
        "gaps": [(before[1], after[0]) for before, after in pairwise(recorded)],
    }
    for stage in WINDOWED:
        covered = ranges.within(
            done.of(stage.coverage), pictured if stage.needs_picture else recorded
        )
        lists[stage.coverage] = covered
        if stage.missed:
            lists[stage.coverage] = ranges.minus(covered, done.of(stage.missed))
            lists[stage.missed] = ranges.within(covered, done.of(stage.missed))
    lists = {
        name: ranges.remove(spans, 0, expired.everything.time) for name, spans in lists.items()
    }
    lists["expired"] = ranges.add([], 0, expired.video.time)
    return {
        name: ranges.before(spans, min(window.end, window.known_until.get(name, window.end)))
        for name, spans in lists.items()
    }


def _recorded(window: "Window") -> Ranges:
    """Return the recorded ranges: the index's, plus newest clips and old gaps from manifests."""
    recording, recorded = window.recording, window.progress.done.recorded
    reduced = recorded[-1][1] if recorded else 0
    if window.newest > reduced:
        ahead = ranges.before(recording.recorded_after(reduced), window.newest)
        recorded = ranges.union([*recorded, *ahead])
    # The index forgets its oldest gaps, so read as many as a reply can list from the manifests.
    closed_until = min(window.progress.gaps_listed_from, window.end)
    known = len(ranges.before(ranges.remove(recorded, 0, closed_until), window.end))
    if closed_until and known <= MAX_RANGES_LISTED:
        exact = recording.recorded_after(0, closed_until, MAX_RANGES_LISTED + 1)
        start = exact[0][0] if exact else 0
        recorded = ranges.union([*ranges.remove(recorded, start, closed_until), *exact])
    return recorded
