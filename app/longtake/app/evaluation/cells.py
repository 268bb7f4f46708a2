"""Reads typed values from a benchmark's rows, undoing what spreadsheets and pandas do to them."""

import ast
import io
import json
import math
import re
from contextlib import suppress
from itertools import count, takewhile
from string import ascii_uppercase
from tokenize import NUMBER, STRING, TokenError, generate_tokens
from typing import Any
from unicodedata import normalize

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from longtake.app.evaluation.rows import FileRow, field_name
from longtake.query.schemas.ask import MAX_OPTIONS
from longtake.query.schemas.base import MAX_TEXT_LENGTH

_VALUES = (STRING, NUMBER)
_NOT_A_LITERAL = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError, TokenError)
_LETTERED = re.compile(r"\(?([A-Za-z])[.):]\s*(.*)", re.DOTALL)
_LETTER = re.compile(r"\(?([A-Za-z])(?:[.):]+(?:\s.*)?)?", re.DOTALL)
_SPANS = TypeAdapter(list[tuple[FiniteFloat, FiniteFloat]])


def _parse_literal(value: Any) -> Any:
    """Parse a list or an object that is written as JSON, or as Python or NumPy prints it.

    Any other value is returned as it is.
    """
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    with suppress(*_NOT_A_LITERAL):
        tree = ast.parse(_with_commas(value.strip()), mode="eval")
        return ast.literal_eval(_StripNumPy().visit(tree))
    return value


def _with_commas(text: str) -> str:
    """Insert commas between a NumPy-printed list's items, or Python would join adjacent strings."""
    pieces, follows_a_value = [], False
    for token in generate_tokens(io.StringIO(text).readline):
        if not token.string.strip():
            continue
        if follows_a_value and (token.type in _VALUES or token.string in ("[", "{")):
            pieces.append(",")
        pieces.append(token.string)
        follows_a_value = token.type in _VALUES or token.string in ("]", "}")
    return " ".join(pieces)


class _StripNumPy(ast.NodeTransformer):
    """Rewrites `array(x)` and `np.float64(x)` as x, and `nan` as None. Nothing is run."""

    def visit_Call(self, node: ast.Call) -> Any:
        return self.visit(node.args[0]) if len(node.args) == 1 else node

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Constant(None) if node.id == "nan" else node


def text(row: FileRow, *names: str) -> str:
    """Return the first of these fields that is filled in, or an empty string."""
    return next(filter(None, (_as_text(row, name, row.fields.get(name)) for name in names)), "")


def required(row: FileRow, *names: str) -> str:
    if not (found := text(row, *names)):
        raise row.error(f"`{names[0]}` is empty or missing; fill it in, or remove the row")
    return found


def keyword(typed: str) -> str:
    """Normalise a short value: apply NFKC, collapse white space, and drop a final full stop."""
    return " ".join(normalize("NFKC", typed).split()).removesuffix(".")


def identifier(row: FileRow, name: str) -> str:
    """Read an id, dropping a spreadsheet's ".0". Refuse one that was saved as 1E+9 or 1,000."""
    found = keyword(required(row, name))
    if re.fullmatch(r"\d(?:[.,]\d+)?E\+\d+|\d{1,3}(?:[,. ]\d{3})+", found, re.I):
        raise row.error(f"`{name}` was saved as the number {found}; save that column as text")
    return re.sub(r"^(\d+)[.,]0+$", r"\1", found)


def number(row: FileRow, name: str) -> float:
    try:
        value = float(text(row, name) or 0)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise row.error(f"`{name}` is not a number; correct it")
    return value


def texts(row: FileRow, name: str) -> list[str]:
    """Read a list of strings. A single value counts as a list of one."""
    value = _parse_literal(row.fields.get(name))
    found = [_as_text(row, name, item) for item in (value if isinstance(value, list) else [value])]
    return found if any(found) else []


def numbered_options(row: FileRow, prefix: str) -> list[str]:
    names = takewhile(row.fields.__contains__, (f"{prefix}{n}" for n in count()))
    found = [text(row, name) for name in names]
    while found and not found[-1]:
        found.pop()
    return found


def checked_options(row: FileRow, options: list[str]) -> list[str]:
    if not 2 <= len(options) <= MAX_OPTIONS:
        raise row.error(
            f"a question takes 2 to {MAX_OPTIONS} options, and this has {len(options)}; in one "
            'field, write them as ["A. one", "B. two"]'
        )
    if not all(options):
        raise row.error(f"option {ascii_uppercase[options.index('')]} is empty; fill it in")
    letters = [found[1].upper() for option in options if (found := _LETTERED.fullmatch(option))]
    if letters != sorted(letters) == list(ascii_uppercase[: len(options)]):
        raise row.error("the options' letters are out of order; list them from A")
    return options


def unlettered(option: str) -> str:
    return found[2] if (found := _LETTERED.fullmatch(option)) else option


def answer(row: FileRow, name: str, options: list[str], *, from_zero: bool = False) -> str | None:
    """Return the correct option's letter, or None. With `from_zero`, the field may be an index."""
    given, letters = keyword(text(row, name)), ascii_uppercase[: len(options)]
    if not given or (from_zero and given == "-1"):
        return None
    if (found := _LETTER.fullmatch(given)) and found[1].upper() in letters:
        return found[1].upper()
    found = re.fullmatch(r"(\d\d?)(?:[.,]0+)?", given)
    if from_zero and found and int(found[1]) < len(letters):
        return letters[int(found[1])]
    wanted = f"a number from 0 to {len(letters) - 1}" if from_zero else f"one of {letters}"
    raise row.error(f"`{name}` is {given[:40]!r}, which names no option; write {wanted}")


def spans(row: FileRow) -> list[tuple[float, float]]:
    """Read the time ranges that hold the answer, from `meta` or a flattened `meta.spans` column."""
    meta = _parse_literal(row.fields.get("meta"))
    if isinstance(meta, str) and "spans" in meta.casefold():
        raise row.error('`meta` cannot be read; write it as {"spans": [[610, 625]]}')
    named = {field_name(k): v for k, v in meta.items()} if isinstance(meta, dict) else {}
    given = [named.get("spans"), row.fields.get("meta.spans"), row.fields.get("meta_spans")]
    filled = (
        value for value in given if isinstance(value, list | dict) or _as_text(row, "meta", value)
    )
    try:
        found = _SPANS.validate_python(_parse_literal(next(filled, [])))
    except ValidationError:
        found = None
    if found is None or any(end < start for start, end in found):
        raise row.error("`meta.spans` is not a list of [start, end] in seconds; correct it")
    return found


def _as_text(row: FileRow, name: str, value: object) -> str:
    if isinstance(value, list | dict | bytes):
        raise row.error(f"`{name}` should be plain text or a number; correct it")
    if isinstance(value, float):  # pandas makes floats of whole numbers, and NaN of a blank.
        value = None if math.isnan(value) else int(value) if value.is_integer() else value
    found = "" if value is None else str(value).strip()
    if len(found) > MAX_TEXT_LENGTH:
        raise row.error(f"`{name}` is over {MAX_TEXT_LENGTH:,} characters; shorten it")
    return found.encode(errors="replace").decode()  # JSON can hold a lone surrogate.
