"""Reads a list or an object from a table's cell: as JSON, or as Python and NumPy print one."""

import ast
import io
import json
import tokenize
from contextlib import suppress
from typing import Any

_VALUES = (tokenize.STRING, tokenize.NUMBER)
_NOT_A_LITERAL = (
    ValueError,
    SyntaxError,
    TypeError,
    RecursionError,
    MemoryError,
    tokenize.TokenError,
)


def unpacked(value: Any) -> Any:
    """Return the value itself unless it spells a list or an object."""
    if not (isinstance(value, str) and value.lstrip().startswith(("[", "{"))):
        return value
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    with suppress(*_NOT_A_LITERAL):
        tree = ast.parse(_with_commas(value.strip()), mode="eval")
        return ast.literal_eval(_Plain().visit(tree))
    return value


def _with_commas(text: str) -> str:
    """NumPy prints none, and Python would join 'A. one' 'B. two' into one string."""
    pieces, follows_a_value = [], False
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if not token.string.strip():
            continue
        if follows_a_value and (token.type in _VALUES or token.string in ("[", "{")):
            pieces.append(",")
        pieces.append(token.string)
        follows_a_value = token.type in _VALUES or token.string in ("]", "}")
    return " ".join(pieces)


class _Plain(ast.NodeTransformer):
    """Takes `array(x)` and `np.float64(x)` for x, and `nan` for nothing. Nothing is run."""

    def visit_Call(self, node: ast.Call) -> Any:
        return self.visit(node.args[0]) if len(node.args) == 1 else node

    def visit_Name(self, node: ast.Name) -> Any:
        return ast.Constant(None) if node.id == "nan" else node
