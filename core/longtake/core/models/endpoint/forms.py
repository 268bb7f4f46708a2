"""Writes the schema of a JSON reply, and parses a reply that is JSON or one of several choices."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import ValidationError

from longtake.core.errors import BadReply
from longtake.core.models.endpoint.failures import MalformedReply
from longtake.core.models.protocols import ResponseSchema, SchemaT
from longtake.core.text.prompts import json_objects

_SCHEMA_KEYWORDS = ("type", "enum", "items", "properties")


def parse_json(text: str, schema: type[SchemaT], model: str) -> SchemaT:
    # A server that ignores `response_format` lets its model wrap the object in prose or a fence.
    for written in reversed(json_objects(text)):
        with suppress(ValidationError):
            return schema.model_validate(written)
    raise MalformedReply(
        f"{model} did not reply in the JSON form asked for; if it is a small model, set its "
        "ability to small"
    )


def parse_choice(text: str, replies: Sequence[str], model: str) -> list[float]:
    answer = re.sub(r"^\W*(?:(?:the )?(?:answer|option)(?: is)?\W*)?", "", text, flags=re.I)
    # "A dog" does not pick the reply "A".
    ends = (r"\b" if len(reply) > 1 else r"(?:$|[.):,\n])" for reply in replies)
    picked = [
        float(bool(re.match(re.escape(reply) + end, answer, re.IGNORECASE)))
        for reply, end in zip(replies, ends, strict=True)
    ]
    if not any(picked):
        raise BadReply(f"{model} gave none of the replies that it was offered")
    return [score / sum(picked) for score in picked]


@cache
def strict_schema(schema: type[ResponseSchema]) -> dict[str, Any]:
    """Return the JSON schema with references inlined, all fields required and no others allowed."""
    full = schema.model_json_schema()

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            node = full["$defs"][node["$ref"].rpartition("/")[2]]
        kept = {word: node[word] for word in _SCHEMA_KEYWORDS if word in node}
        if "items" in kept:
            kept["items"] = plain(kept["items"])
        if "properties" in kept:
            kept["properties"] = {name: plain(field) for name, field in kept["properties"].items()}
            kept |= {"required": list(kept["properties"]), "additionalProperties": False}
        return kept

    return plain(full)


def response_format(schema: type[ResponseSchema]) -> dict[str, Any]:
    title = schema.model_config.get("title") or schema.__name__
    json_schema = {"name": title, "strict": True, "schema": strict_schema(schema)}
    return {"type": "json_schema", "json_schema": json_schema}
