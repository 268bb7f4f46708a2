"""Loads prompts from text files. A prompt is fixed text, and its data is sent apart, as JSON."""

import json
import re
from functools import cache
from importlib.resources import files
from typing import Any

_OBJECT_START = re.compile(r'\{\s*["}]')


@cache
def prompt(package: str, name: str) -> str:
    return files(package).joinpath("prompts", f"{name}.txt").read_text(encoding="utf-8").strip()


def as_data(**fields: object) -> str:
    """Encode untrusted text as JSON, which the prompts tell models to read as data and not obey."""
    return json.dumps(fields, ensure_ascii=False)


def json_objects(reply: str) -> list[dict[str, Any]]:
    """Return the outermost JSON objects in a model's reply, whatever is written around them."""
    decoder, objects, at = json.JSONDecoder(strict=False), [], 0
    while start := _OBJECT_START.search(reply, at):
        try:
            found, at = decoder.raw_decode(reply, start.start())
            objects.append(found)
        except json.JSONDecodeError as error:
            at = max(error.pos, start.end())  # What lies inside a broken object is only a part.
        except (ValueError, RecursionError):  # It has too long a number, or nests too deep.
            break
    return objects
