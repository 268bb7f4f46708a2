"""Writes reference/options.md from the program's own commands and settings."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer

from longtake.app.cli import app
from longtake.core.config.settings import Settings

PAGE = Path(__file__).parent / "reference" / "options.md"
_OPENING = """# Commands, flags and settings

`make docs` writes this page from the program. [Commands](../start/commands.md) explains times,
states and coverage, and [Settings](../start/settings.md) says where a setting comes from.
"""
_BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}


def reference() -> str:
    commands = _command("longtake", typer.main.get_command(app))
    return "\n".join([_OPENING, "## Commands\n", *commands, "## Settings\n", *_settings(), ""])


def _command(name: str, command: Any) -> Iterator[str]:
    arguments = [_argument(e) for e in command.params if e.param_type_name == "argument"]
    yield f"### {' '.join([name, *arguments])}\n"
    yield f"{inspect.cleandoc(command.help)}\n"
    if flags := [each for each in command.params if each.param_type_name == "option"]:
        yield "| flag | default | meaning |\n|---|---|---|"
        for each in flags:
            value = "" if each.is_flag else f" {each.metavar or each.name.upper()}"
            spelt = ", ".join(f"`{flag}{value}`" for flag in each.opts + each.secondary_opts)
            yield f"| {spelt} | {_shown(each.default)} | {each.help} |"
        yield ""
    for word, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{name} {word}", inner)


def _argument(argument: Any) -> str:
    name = (argument.metavar or argument.name.upper()) + "..." * (argument.nargs < 0)
    return name if argument.required else f"[{name}]"


def _settings() -> Iterator[str]:
    yield "| setting | default | values | meaning |\n|---|---|---|---|"
    meanings = _field_docstrings(Settings)
    for name, field in Settings.model_json_schema()["properties"].items():
        values = field.get("anyOf", [field])[0]
        allowed = [f"`{each}`" for each in values.get("enum", ())]
        allowed += (f"{word} {values[key]:,}" for key, word in _BOUNDS.items() if key in values)
        meaning = " ".join(meanings[name].split())
        yield f"| `{name}` | {_shown(field.get('default'))} | {', '.join(allowed)} | {meaning} |"


def _field_docstrings(model: type) -> dict[str, str]:
    """Read them from the source. pydantic can, but would then do so for every command."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): ast.literal_eval(docstring.value)
        for field, docstring in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(docstring, ast.Expr)
    }


def _shown(default: object) -> str:
    return f"`{default}`" if default else ""


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
