import shutil
import sys
import textwrap

import typer

from longtake.app.cli.shared.reports import show_coverage
from longtake.app.cli.shared.session import AsJson, AsOf, Since, StreamName, Until, open_library
from longtake.app.cli.shared.terminal import notify, sanitize, show, show_json
from longtake.core.text.times import clock_range
from longtake.query.schemas.summaries import Chapter, Summary

_WIDEST = 100
_METHODS = {
    "written": "Written by the language model.",
    "extracted": "Extracted from captions, speech and text on screen.",
}


def summary(
    context: typer.Context,
    stream: StreamName,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    as_json: AsJson = False,
) -> None:
    """Give the programmes, chapters and digest of a stream, or of a range."""
    with open_library(context) as library:
        result = library.summary(stream, since=since, until=until, as_of=as_of)
    (show_json if as_json else _show_summary)(result)
    for problem in result.problems:
        notify(problem)


def _show_summary(result: Summary) -> None:
    if not result.chapters:
        show("There is nothing there to summarise yet.")
    elif result.digest and result.chapters[1:]:
        _show_paragraph(result.digest)
        show()
    programmes = {programme.start: programme for programme in result.programmes}
    for number, chapter in enumerate(result.chapters):
        programme = programmes.get(chapter.start)
        if programme and (programme.title or programme.kind == "advert" or len(programmes) > 1):
            if number:
                show()
            name = "Adverts" if programme.kind == "advert" else "Programme"
            title = f": {programme.title}" if programme.title else ""
            show(f"{name} {clock_range(programme.start, programme.end)}{title}")
        _show_chapter(chapter, result)
    if result.chapters:
        show()
        show(_METHODS[result.method])
    show_coverage([result.coverage])


def _show_chapter(chapter: Chapter, result: Summary) -> None:
    when = chapter.wall_clock
    aired = f" ({when.astimezone():%Y-%m-%d %H:%M:%S})" if when else ""
    is_spoken = chapter.title_from and chapter.title_from.source == "speech"
    title = f'"{chapter.title}"' if is_spoken else chapter.title
    other_method = f" [{chapter.method}]" if chapter.method != result.method else ""
    show(f"{clock_range(chapter.start, chapter.end)}{aired}  {title}{other_method}")
    if chapter.text.removesuffix(".") != chapter.title:
        _show_paragraph(chapter.text, "    ")


def _show_paragraph(text: str, indent: str = "") -> None:
    """Print text, wrapped only if stdout is a terminal."""
    width = min(_WIDEST, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize
    for line in textwrap.wrap(sanitize(text), max(20, width - len(indent))):
        show(indent + line)
