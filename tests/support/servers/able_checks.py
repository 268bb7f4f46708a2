"""What an able model replies to the calls with which `doctor` tests an endpoint."""

import base64
import json
import re

from longtake.app.server.models import checks
from longtake.core.media.pictures import from_jpeg
from longtake.core.text.prompts import prompt


def texts_of(call):
    for message in call["messages"]:
        content = message.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        yield from (part["text"] for part in parts if "text" in part)


def pictures_in(call):
    contents = (message.get("content") for message in call["messages"])
    parts = (part for content in contents if isinstance(content, list) for part in content)
    urls = (part["image_url"]["url"] for part in parts if "image_url" in part)
    return [from_jpeg(base64.b64decode(url.partition(",")[2])) for url in urls]


def colours_in(call):
    """Name each picture's colour, as a model that sees them would."""
    known = checks.COLOURS | {"grey": (128, 128, 128)}
    pixels = (picture.getpixel((0, 0)) for picture in pictures_in(call))
    return [min(known, key=lambda name: _distance(known[name], pixel)) for pixel in pixels]


def check_of(call):
    """Return the name of the test's prompt that a call has, or None for any other call."""
    text = "\n".join(texts_of(call))
    names = ("colour", "colours", "inventory", "passwords", "sheet", "tool")
    return next((name for name in names if prompt(checks.__package__, name) in text), None)


def reply_to_check(call):
    """Return the fields of the message that passes a test."""
    text = "\n".join(texts_of(call))
    match check_of(call):
        case "colour" | "colours":
            return {"content": ", ".join(colours_in(call))}
        case "sheet":
            return {"content": checks.SHEET_TIME}
        case "inventory":
            return {"content": json.dumps({"things": [{"name": "A sailor", "kind": "character"}]})}
        case "passwords":
            return {"content": " ".join(re.findall(r'password": "(\w+)', text))}
    if checks.TITLE in text:
        return {"content": f"It is {checks.TITLE}."}
    if "tools" not in call:
        written = {"calls": [{"tool": "chapter_title", "arguments": {"chapter": 7}}]}
        return {"content": json.dumps(written)}
    function = {"name": "chapter_title", "arguments": '{"chapter": 7}'}
    return {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": function}]}


def _distance(one, other):
    return sum(abs(a - b) for a, b in zip(one, other, strict=True))
