from typing import Annotated

import typer

from longtake.app.cli.shared.reports import show_coverage
from longtake.app.cli.shared.session import (
    AsJson,
    AsOf,
    ListByDefault,
    Since,
    Speaker,
    StreamName,
    Until,
    open_library,
)
from longtake.app.cli.shared.terminal import notify, show, show_json, show_table
from longtake.core.text.times import clock_tenths
from longtake.query.schemas.transcript import (
    CorrectionMade,
    Corrections,
    Transcript,
    TranscriptLine,
)

transcript = typer.Typer(
    cls=ListByDefault,
    help="Give a stream's speech with its speakers, and correct it. With no command, list it.",
    rich_markup_mode=None,
)


@transcript.command("list")
def list_lines(
    context: typer.Context,
    stream: StreamName,
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    speaker: Speaker = None,
    words: Annotated[bool, typer.Option("--words", help="Give each word its own time.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the lines that are said, each with its start and its speaker."""
    with open_library(context) as library:
        found = library.transcript(
            stream, since=since, until=until, as_of=as_of, speaker=speaker, words=words
        )
    (show_json if as_json else _show_lines)(found)


@transcript.command()
def correct(
    context: typer.Context,
    stream: StreamName,
    time: Annotated[str, typer.Argument(metavar="TIME", help="The line's start, or a time in it.")],
    text: Annotated[str, typer.Argument(metavar="TEXT", help='What was said. "" deletes it.')],
    was: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Refuse unless the line now says this.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Replace a line's words. Search, ask, watches and exports follow."""
    with open_library(context) as library:
        (show_json if as_json else _show_made)(library.correct_line(stream, time, text, was=was))


@transcript.command()
def corrections(context: typer.Context, stream: StreamName, as_json: AsJson = False) -> None:
    """List the corrections that stand, the latest first."""
    with open_library(context) as library:
        (show_json if as_json else _show_corrections)(library.corrections(stream))


@transcript.command()
def undo(
    context: typer.Context,
    stream: StreamName,
    correction: Annotated[
        int | None, typer.Argument(metavar="CORRECTION", help="Its number. By default the latest.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Take back a correction. Repeat it with no number to go further back."""
    with open_library(context) as library:
        (show_json if as_json else _show_made)(library.undo_correction(stream, correction))


def _show_lines(found: Transcript) -> None:
    rows = [
        [clock_tenths(start), line.speaker or "?", text]
        for line in found.lines
        for start, text in _parts(line)
    ]
    if any(line.speaker for line in found.lines):
        show_table(["START", "SPEAKER", "TEXT"], rows)
    elif rows:
        show_table(["START", "TEXT"], (row[::2] for row in rows))
    else:
        show("No lines.")
    show_coverage([found.coverage])
    if found.behind:
        show("  The latest voices are not yet given to their speakers.")


def _parts(line: TranscriptLine) -> list[tuple[float, str]]:
    """Return the start and text of each word, if they were asked for, or else of the line."""
    words = [(word.start, word.text.strip()) for word in line.words or ()]
    return words or [(line.start, line.text)]


def _show_corrections(found: Corrections) -> None:
    for each in found.corrections:
        show(f'{each.number}  {clock_tenths(each.start)}  "{each.was}" -> "{each.text}"')
    if not found.corrections:
        show("No corrections.")


def _show_made(made: CorrectionMade) -> None:
    lead = "Undid correction" if made.undone else "Correction"
    show(f'{lead} {made.number} at {clock_tenths(made.start)}: "{made.was}" -> "{made.text}"')
    if made.pending:
        notify("it is stored, and takes effect when the stream's reducer has read it")
