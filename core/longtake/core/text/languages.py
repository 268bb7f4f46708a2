"""The languages that the speech model knows."""

import re

_CODES = """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha
haw he hi hr ht hu hy id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne
nl nn no oc pa pl ps pt ro ru sa sd si sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz
vi yi yo yue zh"""
LANGUAGES = frozenset(_CODES.split())
# Standard codes for which Whisper has its own.
_OTHER_CODES = {"nb": "no", "jv": "jw", "fil": "tl"}


def language_code(given: str | None) -> str | None:
    """Take a code, with or without a region as in pt-BR. None means that it is to be detected."""
    code = re.split("[-_]", (given or "").strip().lower())[0]
    if code in ("", "auto"):
        return None
    if (code := _OTHER_CODES.get(code, code)) not in LANGUAGES:
        raise ValueError("it must be the code of a language that Whisper knows, such as en or ja")
    return code
