"""Numbers the rows that tools return, so that an answer can cite those and nothing else."""

import re
from collections.abc import Sequence

from longtake.query.ask.context.context import AskContext, by_number
from longtake.query.ask.context.findings import Finding, Segment
from longtake.query.schemas.tools import RowKind, ToolResult, ToolRow
from longtake.query.search.candidates import play_from

_QUOTED: tuple[RowKind, ...] = ("speech", "text", "ticker")
_NOTES: dict[RowKind, str] = {
    "speech": "This is said.",
    "text": "This is on screen.",
    "ticker": "This scrolls across the screen.",
    "stream": "This is the whole stream.",
}
# What tools add to a row's text for the model: a hit's best moment, and how a person was named.
_BEST_AT, _NAMED_BY = re.compile(r"^best at [\d:]+\.\s*"), re.compile(r" \(.*")


class RowRecord:
    """The rows that one question's tools have returned."""

    def __init__(self, context: AskContext) -> None:
        self._context = context
        self._windows = {window.stream.name: window for window in context.footage.windows}
        self._rows: list[ToolRow] = []

    def add(self, result: ToolResult) -> list[str]:
        """Record a result, and return its lines."""
        lines = []
        for row in result.rows:
            if row not in self._rows:
                self._rows.append(row)
            if row.kind == "speech":
                self._context.mark_read(self._windows[row.stream], row.start, row.end)
            line = row.as_line(with_stream=len(self._windows) > 1)
            lines.append(f"#{self._rows.index(row) + 1} {line}")
        lines += (" ".join(note.split()) for note in (*result.notes, *result.damaged))
        return lines

    def cited(self, numbers: Sequence[int]) -> list[ToolRow]:
        return by_number(numbers, self._rows)

    def as_finding(self, row: ToolRow) -> Finding:
        window, is_quote = self._windows[row.stream], row.kind in _QUOTED
        time = round((row.start + row.end) / 2, 3) if row.time is None else row.time
        play = max(play_from(row.start), window.progress.expired.everything.time)
        segment = Segment(
            window,
            row.start,
            row.end,
            time,
            quote=row.text if is_quote else None,
            play_from=play if row.kind == "speech" else None,
        )
        return Finding(segment, _NOTES.get(row.kind) or _as_note(row), speaker=row.speaker)


def _as_note(row: ToolRow) -> str:
    """Word a row for the user."""
    match row.kind:
        case "scene":
            return _BEST_AT.sub("", row.text) or "This scene has no caption."
        case "person":
            return f"{_NAMED_BY.sub('', row.text)} appears here."
        case "programme" | "chapter" | "advert":
            return f'The {row.kind} "{row.text}".' if row.text else f"An untitled {row.kind}."
    return row.text
