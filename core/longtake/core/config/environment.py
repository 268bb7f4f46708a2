"""Reads settings from `LONGTAKE_*` variables."""

import json
import os
from typing import Any, get_origin

from pydantic import BaseModel

from longtake.core.errors import InputError

PREFIX = "LONGTAKE_"


def read_variables(model: type[BaseModel]) -> dict[str, Any]:
    """Return the settings that are set as variables. pydantic-settings would slow every command."""
    variables = {name.upper(): value for name, value in os.environ.items() if value}
    found = {}
    for name, field in model.model_fields.items():
        if (text := variables.get(PREFIX + name.upper())) is not None:
            is_json = get_origin(field.annotation) is list and name != "kafka_brokers"
            found[name] = _parse_list(name, text) if is_json else text
    return found


def _parse_list(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        raise InputError(
            f'bad setting {name} ({PREFIX}{name.upper()}): write a list as ["one", "two"]'
        ) from None
