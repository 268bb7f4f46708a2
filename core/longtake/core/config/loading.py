"""Loads the settings: from flags, `LONGTAKE_*` variables, a TOML file, and saved endpoints."""

import json
import os
import re
import tomllib
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from longtake.core.config.saved import LoadedSettings, Origin
from longtake.core.config.settings import (
    PREFIX,
    ListedStream,
    Settings,
    default_home,
    read_variables,
)
from longtake.core.errors import InputError
from longtake.core.paths import absolute

FILE_NAME = "settings.toml"
# An unquoted secret such as 0x1F or 12_34, whose characters would change if read as a number.
_SECRET_READ_AS_NUMBER = re.compile(
    r"^\s*(\w*(?:password|token|key|user|name))\s*=\s*(?:\+\d|0[xob]|\d+_)", re.MULTILINE
)


def load_settings(config: Path | None = None, **flags: Any) -> LoadedSettings:
    """Load and validate the settings. A flag that is None counts as not given."""
    try:
        variables = read_variables(Settings)
        arguments = {name: value for name, value in flags.items() if value is not None}
        given = variables | arguments
        if config is None and (named := os.environ.get(f"{PREFIX}CONFIG")):
            config = Path(named)
        if config is None:
            home = given.get("home") or default_home()
            beside = absolute(home) / FILE_NAME
            config = beside if beside.is_file() else None
        file = _read_file(config) if config else {}
        layers: dict[Origin, dict[str, Any]]
        layers = {"file": file, "variable": variables, "argument": arguments}
        origins = {name: origin for origin, layer in layers.items() for name in layer}
        return LoadedSettings.from_values(file | given, origins)
    except ValidationError as error:
        # Not chained, since pydantic's own text quotes the value, which may be a key.
        raise InputError(_explain(error)) from None


def misspelt_variables() -> dict[str, str]:
    """Map each unknown `LONGTAKE_*` variable to a known one that is spelt nearly the same."""
    known = [f"{PREFIX}{name.upper()}" for name in (*Settings.model_fields, "config")]
    unknown = [v for v in os.environ if v.startswith(PREFIX) and v.upper() not in known]
    return {v: close[0] for v in unknown if (close := get_close_matches(v, known, 1, 0.85))}


def _read_file(path: Path) -> dict[str, Any]:
    try:
        content = absolute(path).read_bytes()
        text = content.decode(json.detect_encoding(content))
        # As text, a password such as 1.50 keeps its last digit.
        table = tomllib.loads(text, parse_float=str)
        # A server needs the numbers among its request fields as numbers.
        table |= {k: v for k, v in tomllib.loads(text).items() if k.endswith("_extra_body")}
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    except (UnicodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not TOML in UTF-8 or UTF-16 ({error}); correct it, and put any text, age "
            "or password in quotes"
        ) from error
    if found := _SECRET_READ_AS_NUMBER.search(text):
        raise InputError(f"{path} has a {found[1]} that TOML reads as a number; put it in quotes")
    for key in table.keys() - Settings.model_fields.keys():
        close = get_close_matches(key.lower().removeprefix("longtake_"), Settings.model_fields, 1)
        remedy = f"did you mean {close[0]}?" if close else "remove it"
        raise InputError(f"{path} has an unknown setting {key!r}; {remedy}")
    return table


def _explain(error: ValidationError) -> str:
    first = error.errors()[0]
    reason = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not first["loc"]:
        return f"bad settings: {reason}"
    name = str(first["loc"][0])
    if name == "streams" and len(first["loc"]) > 2:
        return _explain_stream(error)
    return f"bad setting {name} ({PREFIX}{name.upper()}): {reason}"


def _explain_stream(error: ValidationError) -> str:
    """Word the error in a `[[streams]]` entry. An unknown key goes first: it may be a typo."""
    fault = max(error.errors(), key=lambda detail: detail["type"] == "extra_forbidden")
    _, number, key = (*fault["loc"], 0, "")[:3]
    where = f"stream {int(number) + 1} in the settings"
    if fault["type"] != "extra_forbidden":
        return f"{where} has a bad {key}: {fault['msg'].lower()}"
    close = get_close_matches(str(key).lower(), ListedStream.model_fields, 1)
    remedy = f"did you mean {close[0]}?" if close else "remove it, or move it above [[streams]]"
    return f"{where} has an unknown key {key!r}; {remedy}"
