"""Works out what a result on one stream rests on."""

from itertools import pairwise
from typing import TYPE_CHECKING

from longtake.core import ranges
from longtake.query.views import Coverage

if TYPE_CHECKING:
    from longtake.query.windows import Window


def coverage_of(window: "Window") -> Coverage:
    done = window.progress.done
    reduced = done.recorded[-1][1] if done.recorded else 0
    recorded = ranges.add(done.recorded, reduced, window.newest)
    spans = {
        "recorded": recorded,
        "searchable": done.searchable,
        "sound_only": done.sound_only,
        "captioned": done.captioned,
        "heard": ranges.within(done.heard, recorded),
        "read": ranges.within(done.read, ranges.minus(recorded, done.sound_only)),
        "skipped": ranges.within(done.skipped(), recorded),
        "failed": ranges.within(done.failed(), recorded),
        "gaps": [(before[1], after[0]) for before, after in pairwise(recorded)],
    }
    expired = window.progress.expired
    spans = {n: ranges.remove(each, 0, expired.everything.time) for n, each in spans.items()}
    spans["expired"] = ranges.add([], 0, expired.video.time)
    if window.until is not None:
        spans = {name: ranges.before(each, window.until) for name, each in spans.items()}
    return Coverage(stream=window.stream.name, complete=window.progress.finished, **spans)
