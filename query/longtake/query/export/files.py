"""Checks a request, and says how its file is made."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from longtake.core.errors import InputError
from longtake.core.text.times import clock_range
from longtake.query.export import subtitles, tables
from longtake.query.export.cuts import ExportCut, cut_for, cut_of
from longtake.query.export.quotes import as_exported
from longtake.query.export.timeline import timeline
from longtake.query.export.video import check_video, write_video
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.coverage_wording import LISTS
from longtake.query.reading.scenes import every_scene
from longtake.query.reading.windows import Window, whole_window
from longtake.query.schemas.base import Scope, Signal
from longtake.query.schemas.export import HitsExport, RangeFormat, Words
from longtake.query.schemas.search import Hit
from longtake.query.schemas.streams import SceneInfo
from longtake.query.service import QueryService

T = TypeVar("T")
CheckStop = Callable[[], None]

_NOTHING: dict[Signal, tuple[str, str]] = {
    "speech": ("there is no transcript", "no speech was heard in it"),
    "caption": ("there are no captions", "it has no pictures to describe"),
    "visual": ("there are no scenes", "none has ended yet"),
}


@dataclass(frozen=True)
class Export:
    stem: str
    format: str
    write: Callable[[Path, CheckStop], None]


def range_export(service: QueryService, scope: Scope, form: RangeFormat, what: Words) -> Export:
    (window,) = service.windows(scope)
    name = window.stream.name
    cut = cut_of(window, window.since or 0, window.until)  # Refuses a range past the footage.
    if form == "mp4":
        return _video(name, [cut])
    if form in ("srt", "vtt"):
        signal: Signal = "speech" if what == "speech" else "caption"
        cues = _some(subtitles.cues(service.index, window, what), window, signal)
        return _text(name, form, subtitles.srt(cues) if form == "srt" else subtitles.vtt(cues))
    scenes = _some(every_scene(service.index, window), window, "visual")
    lines = tables.table(SceneInfo, scenes) if form == "csv" else tables.jsonl(scenes)
    return _text(name, form, lines)


def hits_export(service: QueryService, request: HitsExport) -> Export:
    form = request.format
    if not request.hits:
        raise InputError("there are no hits to export; search for something else")
    names = list(dict.fromkeys(hit.stream for hit in request.hits))
    windows = {
        name: whole_window(service.clips, service.index, service.named(name)) for name in names
    }
    hits = [as_exported(service.index, windows[hit.stream], hit) for hit in request.hits]
    if form in ("csv", "jsonl"):
        return _text("hits", form, tables.table(Hit, hits) if form == "csv" else tables.jsonl(hits))
    cuts = [cut_for(windows[hit.stream], hit) for hit in hits]
    if form == "mp4":
        # Two occurrences in one sentence are played once.
        spans = groupby(cuts, lambda cut: (cut.window.stream.id, cut.start, cut.end))
        return _video("hits", [next(same) for _, same in spans])
    return Export(
        "hits", form, lambda path, check: _write([timeline(hits, cuts, check)], path, check)
    )


def _some(records: Iterator[T], window: Window, signal: Signal) -> Iterator[T]:
    """Refuse to make an empty file, and say why there is nothing for it."""
    for first in records:
        return chain([first], records)
    lack, plain_cause = _NOTHING[signal]
    coverage = coverage_of(window, [signal])
    causes = [] if coverage.whole else list(coverage.remarks)
    if getattr(coverage, LISTS[signal]) or not causes:
        causes.insert(0, f"{plain_cause}.")
    cause = " ".join(causes).removesuffix(".")
    is_range = window.since or window.until is not None
    where = f" in {clock_range(*window.trim(0, window.newest))}" if is_range else ""
    raise InputError(f"{lack} of {window.stream.name!r}{where}: {cause[0].lower()}{cause[1:]}")


def _video(stem: str, cuts: list[ExportCut]) -> Export:
    check_video(cuts)
    return Export(stem, "mp4", partial(write_video, cuts))


def _text(stem: str, form: str, parts: Iterable[str]) -> Export:
    return Export(stem, form, partial(_write, parts))


def _write(parts: Iterable[str], path: Path, check_stop: CheckStop) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for part in parts:
            check_stop()
            file.write(part)
