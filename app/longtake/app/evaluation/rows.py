"""Reads a JSON, JSON Lines, CSV or Parquet file as rows, noting where in the file each one is."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from longtake.core.errors import InputError
from longtake.core.text.charsets import decode_text

# The public sets' files hold a few megabytes, and the largest about 35,000 questions.
MAX_FILE_BYTES = 200_000_000
MAX_ROWS = 500_000
_SEPARATORS = ",;\t|"
_TITLE_ROWS = 20
_NOT_BLANK = re.compile(r"[^\s\ufeff]")


@dataclass(frozen=True)
class FileRow:
    place: str
    """Where the row is, for error messages: the file, and the line or item in it."""
    fields: dict[str, Any]

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.place}: {cause}")


def field_name(spelt: str) -> str:
    """Normalise a field's name: "Question ID" becomes "question_id"."""
    return re.sub(r"[\s_-]+", "_", spelt.strip().casefold())


def read_rows(path: Path) -> list[FileRow]:
    content = read_bytes(path)
    if content.startswith(b"PAR1"):
        found = _parquet_rows(content, path)
    else:
        text = text_of(content, path)
        is_json = path.suffix.lower() in (".json", ".jsonl") or text.lstrip()[:1] in ("[", "{")
        found = _json_rows(text, path) if is_json else _csv_rows(text, path)
    rows = list(islice((row for row in found if not is_empty(row)), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise _too_large(path)
    return rows


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path} ({error.strerror}); check the path") from error
    if len(content) > MAX_FILE_BYTES:
        raise _too_large(path)
    return content


def text_of(content: bytes, path: Path) -> str:
    """Decode a file's bytes, and convert every kind of line ending to a line feed."""
    try:
        return io.StringIO(decode_text(content), newline=None).read()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line}: this is not Parquet or text; save it as JSON or CSV in UTF-8"
        ) from None


def json_values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value of JSON or JSON Lines text, with the number of its first line."""
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while found := _NOT_BLANK.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            begun = "" if error.lineno == line else f", in what begins at line {line}"
            raise InputError(
                f"{path}, line {error.lineno}: this is not JSON ({error.msg.removesuffix(' at')} "
                f"at column {error.colno}{begun}); correct it"
            ) from None
        except (RecursionError, ValueError):
            raise InputError(
                f"{path}, line {line}: this is nested too deeply, or has an endless number; "
                "correct it"
            ) from None
        yield line, value


def row_of(place: str, value: object) -> FileRow:
    if not isinstance(value, dict):
        raise InputError(f"{place}: this is not an object with named fields; correct it")
    _check_distinct(place, [field_name(name) for name in value])
    return FileRow(place, {field_name(name): cell for name, cell in value.items()})


def is_empty(row: FileRow) -> bool:
    return all(cell is None or not str(cell).strip() for cell in row.fields.values())


def _json_rows(text: str, path: Path) -> Iterator[FileRow]:
    for line, value in json_values(text, path):
        if isinstance(value := _columns_to_rows(value), list):
            numbered = ((n, item) for n, item in enumerate(value, 1) if item is not None)
            yield from (row_of(f"{path}, item {n}", item) for n, item in numbered)
        else:
            yield row_of(f"{path}, line {line}", value)


def _columns_to_rows(value: Any) -> Any:
    """Turn pandas' JSON, an object of columns such as `question`, into rows. Leave any other."""
    is_table = isinstance(value, dict) and all(isinstance(c, dict) for c in value.values())
    if not (is_table and "question" in map(field_name, value)):
        return value
    numbers = dict.fromkeys(number for column in value.values() for number in column)
    return [{name: column.get(number) for name, column in value.items()} for number in numbers]


def _parquet_rows(content: bytes, path: Path) -> Iterator[FileRow]:
    import pyarrow  # It takes a tenth of a second, and imports NumPy.
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        if file.metadata.num_rows > MAX_ROWS or size > MAX_FILE_BYTES:
            raise _too_large(path)
        values = file.read().to_pylist()
    except (pyarrow.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged Parquet ({error}); download it again") from None
    return (row_of(f"{path}, row {n}", record) for n, record in enumerate(values, 1))


def _csv_rows(text: str, path: Path) -> Iterator[FileRow]:
    if not text.strip():
        return
    separator, skipped, header = _header(text, path)
    _check_distinct(f"{path}, line {skipped}", list(filter(None, header)))
    needed = max(column for column, name in enumerate(header, 1) if name)
    lines = islice(io.StringIO(text), skipped, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    while True:
        place = f"{path}, line {skipped + reader.line_num + 1}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise InputError(f"{place}: this is not CSV ({error}); check its quotes") from None
        if cells is None:
            return
        if not "".join(cells).strip() or list(map(field_name, cells)) == header:
            continue
        if len(cells) < needed or "".join(cells[needed:]).strip():
            raise InputError(
                f"{place}: this has {len(cells)} cells, and the header has {needed}; check its "
                "quotes and separators, or remove it if it is not a question"
            )
        named = zip(header, cells, strict=False)
        yield FileRow(place, {name: cell for name, cell in named if name})


def _header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """Find a CSV's header, below any title, and return its separator, line number and names."""
    filled = ((n, line) for n, line in enumerate(io.StringIO(text), 1) if line.strip())
    for number, line in islice(filled, _TITLE_ROWS):
        for separator in _SEPARATORS:
            with suppress(csv.Error):  # Then it is not the header.
                (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
                names = list(map(field_name, cells))
                if "question" in names and sum(map(bool, names)) > 1:
                    return separator, number, names
    raise InputError(
        f"{path} is not JSON or Parquet, and none of its first {_TITLE_ROWS} lines is a header "
        "with a `question` column; give the benchmark's own file"
    )


def _check_distinct(place: str, names: list[str]) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{place}: two fields are called {name[:40]!r}; remove one")
        seen.add(name)


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is over {MAX_FILE_BYTES // 10**6} MB or {MAX_ROWS:,} rows; split it")
