"""Strips the markup from subtitles' text."""

import html
import re
from html.entities import html5

_BREAK = re.compile(r"\\[Nn]|(?i:<br\s*/?>)")
_ATTRIBUTES = r"""(?:\s++[\w:-]++\s*+=\s*+(?:"[^"<>\n]*+"|'[^'<>\n]*+'|[^\s<>"']++))*+"""
_STYLES = ("b", "i", "u", "c", "font", "span", "ruby", "rt")
# These are words too, in a talk about HTML, unless the cue closes them.
_RARE_TAGS = ("a", "big", "center", "div", "em", "lang", "p", "rp", "s", "small", "strong", "v")
_TAG = re.compile(
    rf"<\s*+(/?)\s*+({'|'.join(_STYLES + _RARE_TAGS)})(?:\.[\w.#-]*+)?{_ATTRIBUTES}\s*+/?>",
    re.IGNORECASE,
)
_HIDDEN = re.compile(
    r"<r[tp]>[^<]*"  # Ruby text, which gives the pronunciation of the word beneath it.
    r"|(?<!\w)<(?:v(?:\.[\w.-]*)?\s[^<>\n]*|font\s[^<>\n]*)>|<lang\s[\w-]+>|<\d+:[\d:.]+>"
    r"|\{\\[^{}]*\}|\{/?[biu]\}|\{y:[biu]\}",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&#?\w{1,32};")
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-9;]*[a-zA-Z]")
# The joiners U+200C and U+200D stay, since they are spelling in Persian and in Hindi.
_CONTROL = re.compile(
    "[\0-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff]"
)
_ASS_DRAWING = re.compile(r"\{[^{}]*\\p[1-9][^{}]*\}(?:[^{]|\{(?![^{}]*\\p0))*")
_ASS_COMMENT = re.compile(r"(?<!\\)\{[^{}]*\}")
_ASS_FIELDS_BEFORE_TEXT = 8
_ASS_STYLE, _ASS_SPEAKER, _ASS_EFFECT = 2, 3, 7
_SIGN_STYLE = re.compile(
    r"(?<![a-z])(?:signs?|ts|typeset\w*|(?<!sub.)titles?|eptitle|onscreen|logo|credits?|cartel(?:es)?)(?![a-z])",
    re.IGNORECASE,
)
_EFFECT = re.compile(r"fx|template|code|banner|scroll", re.IGNORECASE)
_PLACED = re.compile(r"\{[^{}]*\\(?:pos|move)\(")
_TURNED = re.compile(r"\{[^{}]*\\(?:fr[xyz]?-?[\d.]*[1-9]|fa[xy]|org\(|i?clip\()")
# Closing punctuation, four words, or six characters of a script without spaces.
_LIKE_A_SENTENCE = re.compile(
    r"[.,!?\u2026\u3001\u3002\uff01\uff1f]\W*$|(?:\S+\s+){3}\S|[\u0e00-\u0eff\u3041-\u9fff]{6}"
)


def strip_markup(text: str) -> str:
    """Return a cue's plain text. Only known subtitle tags are dropped, so "a<b and c>d" stays."""
    text = _HIDDEN.sub("", _BREAK.sub("\n", text)).replace("\\h", " ")
    closed = {tag[2].lower() for tag in _TAG.finditer(text) if tag[1]}

    def kept(tag: re.Match[str]) -> str:
        """Return a tag if it is really text, as in "List<U>", and otherwise an empty string."""
        name, follows_word = tag[2].lower(), text[tag.start() - 1 : tag.start()].isalnum()
        is_bare = tag[0].strip("<> ").lower() == name
        is_text = name in _RARE_TAGS or follows_word or tag[0].startswith("< ")
        return tag[0] if is_bare and is_text and name not in closed else ""

    text = _TAG.sub(kept, text)
    text = _ENTITY.sub(_unescaped, text)
    lines = _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text)).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def ass_event_text(event: bytes) -> str:
    """Return the plain text of an ASS event, which FFmpeg decodes every text subtitle to."""
    text = event.decode(errors="replace").split(",", _ASS_FIELDS_BEFORE_TEXT)[-1]
    text = _ASS_COMMENT.sub("", _ASS_DRAWING.sub("", text))
    return strip_markup(text.replace("\\{", "{").replace("\\}", "}"))


def is_typeset(event: bytes) -> bool:
    """Say whether an ASS event is a sign or a karaoke effect, by its style or how it is drawn."""
    *fields, text = event.decode(errors="replace").split(",", _ASS_FIELDS_BEFORE_TEXT)
    if len(fields) < _ASS_FIELDS_BEFORE_TEXT:
        return False
    is_sign = _SIGN_STYLE.search(f"{fields[_ASS_STYLE]} {fields[_ASS_SPEAKER]}")
    if is_sign or _EFFECT.match(fields[_ASS_EFFECT]):
        return True
    # Dialogue is placed too, in subtitles that were made from a broadcast's captions.
    return bool(_PLACED.search(text)) and bool(
        _TURNED.search(text) or not _LIKE_A_SENTENCE.search(ass_event_text(event)[-200:])
    )


def _unescaped(entity: re.Match[str]) -> str:
    """Decode an HTML entity only if it is known: `html.unescape` would find &not in "&notice;"."""
    is_known = entity[0][1] == "#" or entity[0][1:] in html5
    return html.unescape(entity[0]) if is_known else entity[0]
