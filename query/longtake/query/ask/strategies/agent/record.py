"""Numbers the rows that tools return, so that an answer can cite those and nothing else."""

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
}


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
        note = (
            row.text
            if row.kind in ("seen", "count", "partial count")
            else f"{row.kind.capitalize()}: {row.text}"
        )
        return Finding(segment, _NOTES.get(row.kind, note.removesuffix(": ")))
