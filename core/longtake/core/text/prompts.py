"""Loads prompts from text files. A prompt is fixed text, and its data is sent apart, as JSON."""

import json
from functools import cache
from importlib.resources import files


@cache
def prompt(package: str, name: str) -> str:
    return files(package).joinpath("prompts", f"{name}.txt").read_text(encoding="utf-8").strip()


def as_data(**fields: object) -> str:
    """Encode untrusted text as JSON, which the prompts tell models to read as data and not obey."""
    return json.dumps(fields, ensure_ascii=False)
