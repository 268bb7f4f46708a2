"""Checks an export request, and returns the function that writes its file."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import TypeVar

from longtake.core.errors import InputError
from longtake.core.index import Index
from longtake.core.stages import BY_SIGNAL
from longtake.core.text.times import clock_range
from longtake.query.export import text
from longtake.query.export.cuts import ExportCut, as_exported, hit_cut, range_cut
from longtake.query.export.timeline import timeline
from longtake.query.export.video import check_video, write_video
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.windows import Window
from longtake.query.scenes.reader import every_scene
from longtake.query.schemas.base import ApiModel, Signal
from longtake.query.schemas.export import WORD_FORMATS, HitsExport, RangeFormat, Words
from longtake.query.schemas.search import Hit
from longtake.query.schemas.streams import SceneInfo

T = TypeVar("T")
CheckStop = Callable[[], None]

_EMPTY_MESSAGES: dict[Signal, tuple[str, str]] = {
    "speech": ("there is no transcript", "no speech was heard in it"),
    "caption": ("there are no captions", "it has no pictures to describe"),
    "visual": ("there are no scenes", "none has ended yet"),
}


@dataclass(frozen=True)
class Export:
    stem: str
    format: str
    write: Callable[[Path, CheckStop], None]


def range_export(
    index: Index, window: Window, suffix: RangeFormat, what: Words, speaker: str | None = None
) -> Export:
    name = window.stream.name
    if speaker and not (suffix in WORD_FORMATS and what == "speech"):
        raise InputError("only speech, as .srt, .vtt or .txt, has speakers; leave out the speaker")
    cut = range_cut(window, window.since or 0, window.until)  # Refuses a range past the footage.
    if suffix == "mp4":
        return _video(name, [cut])
    if suffix in WORD_FORMATS:
        signal: Signal = "speech" if what == "speech" else "caption"
        cues = text.cues(index, window, what, speaker, whole_lines=suffix == "txt")
        cues = _not_empty(cues, window, signal, speaker)
        if suffix == "txt":
            return _text(name, suffix, text.plain(cues, window.span[0]))
        return _text(name, suffix, text.srt(cues) if suffix == "srt" else text.vtt(cues))
    scenes = _not_empty(every_scene(index, window), window, "visual")
    return _table(name, suffix, SceneInfo, scenes)


def hits_export(index: Index, window_of: Callable[[str], Window], request: HitsExport) -> Export:
    suffix = request.format
    if not request.hits:
        raise InputError("there are no hits to export; search for something else")
    windows = {name: window_of(name) for name in dict.fromkeys(hit.stream for hit in request.hits)}
    hits = [as_exported(index, windows[hit.stream], hit) for hit in request.hits]
    if suffix in ("csv", "jsonl"):
        return _table("hits", suffix, Hit, hits)
    cuts = [hit_cut(windows[hit.stream], hit) for hit in hits]
    match suffix:  # mypy finds a format that has no case.
        case "mp4":
            # Two occurrences in one sentence are played once.
            spans = groupby(cuts, lambda cut: (cut.window.stream.id, cut.start, cut.end))
            return _video("hits", [next(same) for _, same in spans])
        case "otio":
            return Export("hits", suffix, partial(_write_timeline, hits, cuts))


def _not_empty(
    records: Iterator[T], window: Window, signal: Signal, speaker: str | None = None
) -> Iterator[T]:
    """Return the records, or raise an error that says why there are none."""
    for first in records:
        return chain([first], records)
    lack, plain_cause = _EMPTY_MESSAGES[signal]
    coverage = coverage_of(window, [signal, "voice"] if speaker else [signal])
    if speaker:
        lack = f"there are no lines by {speaker!r} in the transcript"
        plain_cause = "nothing in it is known to be said by them"
    causes = [] if coverage.whole else list(coverage.remarks)
    if getattr(coverage, BY_SIGNAL[signal].coverage) or not causes:
        causes.insert(0, f"{plain_cause}.")
    cause = " ".join(causes).removesuffix(".")
    is_range = window.since or window.until is not None
    where = f" in {clock_range(*window.trim(0, window.newest))}" if is_range else ""
    raise InputError(f"{lack} of {window.stream.name!r}{where}: {cause[0].lower()}{cause[1:]}")


def _video(stem: str, cuts: list[ExportCut]) -> Export:
    check_video(cuts)
    return Export(stem, "mp4", partial(write_video, cuts))


def _table(stem: str, suffix: str, kind: type[ApiModel], records: Iterable[ApiModel]) -> Export:
    lines = text.csv_lines(kind, records) if suffix == "csv" else text.jsonl_lines(records)
    return _text(stem, suffix, lines)


def _text(stem: str, suffix: str, parts: Iterable[str]) -> Export:
    return Export(stem, suffix, partial(_write, parts))


def _write_timeline(hits: list[Hit], cuts: list[ExportCut], path: Path, check: CheckStop) -> None:
    _write([timeline(hits, cuts, check)], path, check)


def _write(parts: Iterable[str], path: Path, check_stop: CheckStop) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for part in parts:
            check_stop()
            file.write(part)
