"""The `outline` tool: lists streams, or one stream's programmes, chapters, adverts or scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from textwrap import shorten

from longtake.query.outline.outliner import read_outline
from longtake.query.outline.records import OutlineChapter, OutlineProgramme
from longtake.query.reading.windows import Window
from longtake.query.scenes.reader import every_scene
from longtake.query.schemas.tools import (
    OutlineArguments,
    OutlineLevel,
    RowKind,
    ToolResult,
    ToolRow,
)
from longtake.query.tools.scope import ToolScope, extent_of, missing_from, more_from, row_in

# An hour takes some seconds to outline the first time.
MAX_OUTLINED_SECONDS = 6 * 3600
_TITLE_CHARACTERS, _CAPTION_CHARACTERS, _WORDS_CHARACTERS = 60, 160, 50
_TITLES_FOR_A_PROGRAMME = 3
_LONGEST_ADVERT_SECONDS = 60


def outline(scope: ToolScope, arguments: OutlineArguments) -> ToolResult:
    if arguments.level == "streams" or (arguments.stream is None and len(scope.windows) > 1):
        return list_streams(scope, scope.narrowed(arguments))
    whole = scope.one(arguments)
    start, end = extent_of(whole)
    stop = min(end, start + MAX_OUTLINED_SECONDS)
    window = whole if stop == end else replace(whole, until=stop)
    levels: list[OutlineLevel] = ["scenes", "chapters", "programmes"]
    programmes = None
    for level in [arguments.level] if arguments.level else levels:
        if level == "scenes":
            rows, left_out = scope.page(_scenes(scope, window), start)
        else:
            programmes = programmes or read_outline(scope.index, scope.models, window)
            parts = _parts(scope, window, programmes, with_chapters=level != "programmes")
            rows, left_out = scope.page(_adverts([*parts]) if level == "adverts" else parts, start)
        if not left_out:
            break
    notes = [] if rows else [f"No {level} were found in that range."]
    if level == "adverts":
        notes.append(
            "An advert may be taken for a chapter, so short ones beside a break are listed."
        )
    if left_out or stop < end:
        notes.append(more_from(left_out.start if left_out else stop))
    return ToolResult(rows=rows, notes=notes + missing_from([window], ["visual", "speech"]))


def list_streams(scope: ToolScope, windows: Sequence[Window]) -> ToolResult:
    """List the streams, newest first, with their lengths."""
    newest = sorted(windows, key=lambda window: window.stream.created, reverse=True)
    rows, left_out = scope.fitting(map(_stream, newest))
    rest = f"{len(windows) - len(rows):,} older streams are not listed; `search` covers them all."
    return ToolResult(rows=rows, notes=[rest] if left_out else [])


def _stream(window: Window) -> ToolRow:
    start, end = extent_of(window)
    is_growing = window.until is None and window.stream.live and not window.has_ended
    row = row_in(window, start, end, "stream", "live" if is_growing else "recorded")
    if row.wall_clock:
        row.text += f", from {row.wall_clock.astimezone().isoformat(timespec='seconds')}"
    return row


def _scenes(scope: ToolScope, window: Window) -> Iterator[ToolRow]:
    for scene in every_scene(scope.index, window.settled(), window.span):
        parts = [_short(scene.caption or "", _CAPTION_CHARACTERS)]
        if scene.speech and "speech" not in scope.hidden:
            parts.append(f'Said: "{_short(scene.speech, _WORDS_CHARACTERS)}"')
        yield row_in(window, scene.start, scene.end, "scene", " ".join(parts).strip())


def _parts(
    scope: ToolScope, window: Window, programmes: list[OutlineProgramme], *, with_chapters: bool
) -> Iterator[ToolRow]:
    # Titles are taken from speech and text, so they would bring back what was switched off.
    has_titles = {"speech", "text"}.isdisjoint(scope.hidden)
    for programme in programmes:
        titles = [_title(chapter) if has_titles else "" for chapter in programme.chapters]
        is_advert = programme.kind == "advert"
        name = _short(programme.title or "", _TITLE_CHARACTERS) if has_titles else ""
        if not with_chapters:
            firsts = "; ".join([title for title in titles if title][:_TITLES_FOR_A_PROGRAMME])
            yield row_in(window, programme.start, programme.end, programme.kind, name or firsts)
        else:
            if name and not is_advert and len(titles) > 1:
                yield row_in(window, programme.start, programme.end, "programme", name)
            for chapter, title in zip(programme.chapters, titles, strict=True):
                kind: RowKind = "advert" if is_advert else "chapter"
                yield row_in(window, chapter.start, chapter.end, kind, title)


def _adverts(parts: Sequence[ToolRow]) -> Iterator[ToolRow]:
    """Yield the adverts, and each chapter that touches one and is short enough to be another."""
    edges = {time for row in parts if row.kind == "advert" for time in (row.start, row.end)}
    for row in parts:
        is_short = row.kind == "chapter" and row.end - row.start <= _LONGEST_ADVERT_SECONDS
        if row.kind == "advert" or (is_short and edges & {row.start, row.end}):
            yield row


def _title(chapter: OutlineChapter) -> str:
    is_named = chapter.heading or chapter.kind == "credits"
    return _short(chapter.title, _TITLE_CHARACTERS) if is_named else ""


def _short(text: str, characters: int) -> str:
    # `shorten` drops a whole word, which in a script with no spaces is the whole text.
    short = shorten(text, characters, placeholder="\u2026")
    return short if 2 * len(short) > min(characters, len(text)) else text[:characters]
