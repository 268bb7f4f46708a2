import shutil
import sys
import textwrap

import typer

from longtake.app.cli.shared.reports import show_coverage
from longtake.app.cli.shared.session import AsJson, AsOf, Since, StreamName, Until, open_library
from longtake.app.cli.shared.terminal import notify, sanitize, show, show_json
from longtake.core.text.times import clock_range
from longtake.query.schemas.summaries import Summary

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
    """Give the chapters and a digest of a stream, or of a range."""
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
    for chapter in result.chapters:
        when = chapter.wall_clock
        aired = f" ({when.astimezone():%Y-%m-%d %H:%M:%S})" if when else ""
        other_method = f" [{chapter.method}]" if chapter.method != result.method else ""
        show(f"{clock_range(chapter.start, chapter.end)}{aired}  {chapter.title}{other_method}")
        _show_paragraph(chapter.text, "    ")
    if result.chapters:
        show()
        show(_METHODS[result.method])
    show_coverage([result.coverage])


def _show_paragraph(text: str, indent: str = "") -> None:
    """Print text, wrapped only if stdout is a terminal."""
    width = min(_WIDEST, shutil.get_terminal_size().columns) if sys.stdout.isatty() else sys.maxsize
    for line in textwrap.wrap(sanitize(text), max(20, width - len(indent))):
        show(indent + line)
