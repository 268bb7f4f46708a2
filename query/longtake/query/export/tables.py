"""Writes scenes and hits as CSV or JSONL."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain

from pydantic import BaseModel

_FORMULA_SIGNS = ("=", "+", "-", "@")
# A terminal acts on these, and a reader may end the text at one. A line feed stays in its cell.
_CONTROLS = re.compile("[\0-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def jsonl_lines(records: Iterable[BaseModel]) -> Iterator[str]:
    # In ASCII, since some readers also end a line at U+2028.
    return (record.model_dump_json(ensure_ascii=True) + "\n" for record in records)


def csv_lines(kind: type[BaseModel], records: Iterable[BaseModel]) -> Iterator[str]:
    rows = (map(_cell, record.model_dump(mode="json").values()) for record in records)
    for row in chain([kind.model_fields], rows):
        line = io.StringIO()
        # Quoted, text stays in its cell also where a spreadsheet splits at semicolons.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(row)
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, list):
        value = ", ".join(part["name"] if isinstance(part, dict) else part for part in value)
    if not isinstance(value, str):
        return value
    value = _CONTROLS.sub(" ", value)
    opening = next((sign for sign in value if sign.isprintable() and not sign.isspace()), "")
    is_formula = unicodedata.normalize("NFKC", opening).startswith(_FORMULA_SIGNS)
    return f"'{value}" if is_formula else value
