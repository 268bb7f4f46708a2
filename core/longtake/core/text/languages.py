"""Turns language tags and names into the short codes that Whisper uses."""

import re
from functools import cache

_WHISPER_CODES = """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl
gu ha haw he hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt
my ne nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk
ur uz vi yi yo yue zh"""
LANGUAGES = frozenset(_WHISPER_CODES.split())
# Norwegian and Filipino each have two standard codes, which are treated as one language.
_ALIASES = {"nb": "no", "fil": "tl"}


def language_code(given: str | None) -> str | None:
    """Convert `speech_language`, such as `pt-BR`, to Whisper's code, or to None for detection."""
    code = _first_subtag((given or "").strip())
    if code in ("", "auto"):
        return None
    if (code := "jw" if code == "jv" else _ALIASES.get(code, code)) not in LANGUAGES:
        raise ValueError("it must be the code of a language that Whisper knows, such as en or ja")
    return code


def tagged_language(tag: str | None) -> str | None:
    """Return the two-letter code for a track's or a file's tag: "en" for eng, en-GB or English."""
    code = _first_subtag(tag or "")
    if re.fullmatch("[a-z]{3}", code):
        from langcodes import Language  # It is slow to import, and most commands need no language.

        code = Language.get(code).language or ""
    elif len(code) > 3:
        code = _codes_by_name().get(code, "")
    code = _ALIASES.get(code, code)
    return code if re.fullmatch("[a-z]{2}", code) else None


def _first_subtag(tag: str) -> str:
    return re.split("[-_]", tag.lower())[0]


@cache
def _codes_by_name() -> dict[str, str]:
    """Map English names to codes. `langcodes.find` would need a large package of all names."""
    from langcodes.registry_parser import parse_registry

    return {
        name.lower().removeprefix("modern ").partition(" (")[0]: entry["Subtag"]
        for entry in parse_registry()  # type: ignore[no-untyped-call]
        if entry["Type"] == "language" and len(entry["Subtag"]) == 2 and "Deprecated" not in entry
        for name in entry["Description"]
    }
