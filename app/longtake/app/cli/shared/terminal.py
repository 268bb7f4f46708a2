"""Prints results to stdout and notices to stderr, with control characters taken out."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import typer

from longtake.core.errors import NeedsConfirmation
from longtake.core.text.stream_names import is_printable

if TYPE_CHECKING:
    from pydantic import BaseModel


def sanitize(text: str) -> str:
    """Replace control characters, such as escapes and line breaks, with spaces."""
    return "".join(char if is_printable(char) else " " for char in text)


def notify(message: str) -> None:
    print(f"longtake: {sanitize(message)}", file=sys.stderr)


def show(line: str = "") -> None:
    print(sanitize(line), flush=True)


def show_json(record: "BaseModel") -> None:
    print(record.model_dump_json(indent=2, ensure_ascii=True), flush=True)


def show_table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print aligned columns. Only the last column wraps, and only on a terminal."""
    from rich.cells import cell_len, set_cell_size

    table = [list(map(sanitize, row)) for row in (headers, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(set_cell_size, row, widths)) for row in table]
    if sys.stdout.isatty():
        if cell_len(lines[0]) > shutil.get_terminal_size().columns:
            lines = _wrapped(table)
        elif os.environ.get("TERM") != "dumb":
            lines[0] = typer.style(lines[0].rstrip(), bold=True)
    print(*(line.rstrip() for line in lines), sep="\n", flush=True)


def _wrapped(table: list[list[str]]) -> list[str]:
    from rich.console import Console  # These two take a tenth of a command's time to import.
    from rich.table import Column, Table

    headers, *rows = table
    columns = [Column(header, no_wrap=True) for header in headers[:-1]]
    drawing = Table(*columns, Column(headers[-1], overflow="fold"), box=None, pad_edge=False)
    for row in rows:
        drawing.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as drawn:
        console.print(drawing)
    return drawn.get().splitlines()


def user_confirms(error: NeedsConfirmation) -> bool:
    """Ask, if there is a terminal, whether to go on with what an error has questioned."""
    if not (sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    cause = sanitize(str(error).rpartition(";")[0])
    print(f"longtake: {cause}. Go on? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")
