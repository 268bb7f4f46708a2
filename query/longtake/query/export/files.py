"""Checks a request, and says how its file is made."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from longtake.query.export import subtitles, tables
from longtake.query.export.cuts import Cut, cut_of, cuts_of
from longtake.query.export.timeline import timeline
from longtake.query.export.video import check_video, write_video
from longtake.query.export.views import HitsExport, RangeFormat, Words
from longtake.query.paging import every_scene
from longtake.query.service import Service
from longtake.query.views import Hit, SceneInfo, Scope
from longtake.query.windows import windows_for

CheckStop = Callable[[], None]


@dataclass(frozen=True)
class Export:
    stem: str
    format: str
    write: Callable[[Path, CheckStop], None]


def of_range(service: Service, scope: Scope, form: RangeFormat, what: Words) -> Export:
    (window,) = windows_for(service.archive, service.index, scope)
    name = window.stream.name
    cut = cut_of(window, window.since or 0, window.until)  # Refuses a range past the footage.
    if form == "mp4":
        return _video(name, [cut])
    if form in ("srt", "vtt"):
        cues = subtitles.cues(service.index, window, what)
        return _text(name, form, subtitles.srt(cues) if form == "srt" else subtitles.vtt(cues))
    scenes = every_scene(service.index, window)
    lines = tables.table(SceneInfo, scenes) if form == "csv" else tables.jsonl(scenes)
    return _text(name, form, lines)


def of_hits(service: Service, request: HitsExport) -> Export:
    form, hits = request.format, request.hits
    if form in ("csv", "jsonl"):
        return _text("hits", form, tables.table(Hit, hits) if form == "csv" else tables.jsonl(hits))
    cuts = cuts_of(service, hits)
    if form == "mp4":
        return _video("hits", cuts)
    return Export(
        "hits", form, lambda path, check: _write([timeline(hits, cuts, check)], path, check)
    )


def _video(stem: str, cuts: list[Cut]) -> Export:
    check_video(cuts)
    return Export(stem, "mp4", partial(write_video, cuts))


def _text(stem: str, form: str, parts: Iterable[str]) -> Export:
    return Export(stem, form, partial(_write, parts))


def _write(parts: Iterable[str], path: Path, check_stop: CheckStop) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for part in parts:
            check_stop()
            file.write(part)
