"""Parses SRT and WebVTT files, including malformed ones, and strips the markup from subtitles.

pysubs2 leaves a WebVTT file's notes and cue names in the text, and FFmpeg silently skips a cue
whose time it cannot read.
"""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from html.entities import html5
from itertools import groupby

from longtake.core.schema.clips import Cue
from longtake.core.subtitles.spoken import ABUTTING_SECONDS

# A hundred feature films, or a day of captions with a time on every word.
MAX_SUBTITLE_BYTES = 20_000_000
MAX_CUE_CHARACTERS = 10_000
TIME = r"(?:(\d{1,9}):)?(\d\d?):(\d\d?)(?:[,.:](\d{1,9}))?"
_ARROW = r"(?:[-\u2013\u2014]{1,3} ?(?:>|&gt;)|\u2192)"
_TIMING = re.compile(rf"{TIME}\s*{_ARROW}\s*{TIME}(?:\s.*)?")
_WHOLE_TIME = r"\d\d:\d\d:\d\d[,.]\d{3}"
_MEANT_AS_TIMING = re.compile(
    rf"-?\w+:\S.{{0,30}}{_ARROW}\s*(?:-?\w+:\S|$)|{TIME}\W+{TIME}$"
    # One side is a whole time, and the other is cut off or is no time at all.
    rf"|{_WHOLE_TIME}\s*(?:-+|{_ARROW}.*)$|.{{0,30}}{_ARROW}\s*{_WHOLE_TIME}"
)
_NOT_A_CUE = re.compile(r"(?:NOTE|WEBVTT)(?:\s|$)|(?:STYLE|REGION)$")
# Bytes that could not be decoded, and UTF-8 that has been taken for Windows-1252.
_GARBLED = re.compile(
    "\ufffd|\xe2\u20ac|[\xc2\xc3\xd0\xd1][\xa1-\xaa\xac-\xba\xbc-\xbf\u0153\u0178\u02c6\u2030]"
)
# Below this, chardet has taken French for Cyrillic, and damaged UTF-8 for Thai.
_MIN_ENCODING_CONFIDENCE = 0.08
_UNREADABLY_SHORT_SECONDS = 0.05

OnFlaw = Callable[[str, int | None], None]
"""A callback for a flaw in a subtitle file. It takes a phrase about the file, and a line number."""

_BREAK = re.compile(r"\\[Nn]|(?i:<br\s*/?>)")
_ATTRIBUTES = r"""(?:\s++[\w:-]++\s*+=\s*+(?:"[^"<>\n]*+"|'[^'<>\n]*+'|[^\s<>"']++))*+"""
_STYLES = ("b", "i", "u", "c", "font", "span", "ruby", "rt")
# These may be speech, as in a talk about HTML, so a bare one is dropped only if the cue closes it.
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


@dataclass
class _CueBlock:
    line: int
    start: float
    end: float
    is_timed: bool = True
    lines: list[str] = field(default_factory=list)
    """The lines from this cue's timing line to the next. The last may be the next cue's number."""


def decode_subtitles(content: bytes) -> str:
    """Decode a subtitle file as Unicode or a clearly detected code page, replacing bad bytes."""
    import chardet  # It takes a sixth of a second, and most commands read no subtitles.

    found = chardet.detect(
        content,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        max_bytes=max(1, len(content)),
        prefer_superset=True,
        no_match_encoding="utf-8",
    )
    is_sure = found["confidence"] >= _MIN_ENCODING_CONFIDENCE or found["encoding"] == "Windows-1252"
    return content.decode((is_sure and found["encoding"]) or "utf-8", errors="replace")


def parse_subtitles(text: str, on_flaw: OnFlaw) -> list[Cue]:
    """Return the cues that can be read, in the order of their starts."""
    lines = re.split(r"\r*\n|\r", re.sub(r"\r{3,}", "\r\r", text).replace("\ufeff", ""))
    head, *blocks = _blocks(lines, on_flaw)
    opening = "".join(head.lines).strip()
    is_vtt = opening.startswith("WEBVTT")
    if not blocks and opening and not is_vtt:
        on_flaw("holds no SRT or WebVTT cue", None)
    is_numbered = any(line.strip().isdecimal() for line in head.lines)
    cues = []
    for block in blocks:
        if block is not blocks[-1]:
            is_numbered |= _drop_next_name(block.lines, is_numbered=is_numbered, is_vtt=is_vtt)
        words = strip_markup("\n".join(_without_notes(block.lines) if is_vtt else block.lines))
        if len(words) > MAX_CUE_CHARACTERS:
            on_flaw(f"has a cue of over {MAX_CUE_CHARACTERS:,} characters", block.line)
            continue
        if words != (words := without_garbled_words(words)):
            on_flaw("has words that are not in UTF-8", block.line)
        if words and block.is_timed:
            cues.append(Cue(start=block.start, end=block.end, text=words))
    return sorted(cues, key=lambda cue: cue.start)


def without_garbled_words(text: str) -> str:
    """Return the text without the words that were decoded wrongly, or not at all."""
    if not _GARBLED.search(text):
        return text
    rows = (" ".join(w for w in row.split() if not _GARBLED.search(w)) for row in text.split("\n"))
    return "\n".join(row for row in rows if any(map(str.isalnum, row)))


def without_repeated_text(cue: Cue, before: Cue | None) -> Cue | None:
    """Drop the text that a scrolling or growing caption repeats from the cue before it."""
    if not before or abs(cue.start - before.end) > ABUTTING_SECONDS:
        return cue
    # A whole cue that is said again is speech, unless it is too short to be read.
    is_glimpse = cue.end - cue.start <= _UNREADABLY_SHORT_SECONDS < before.end - before.start
    earlier = before.text
    for first in (0, *(newline.end() for newline in re.finditer("\n", earlier))):
        repeated = earlier[first:]
        if not cue.text.startswith(repeated):
            continue
        if not (rest := cue.text[len(repeated) :]):
            if is_glimpse or first:
                return None
        elif rest[0] == "\n" or (rest[0] == " " and not repeated.endswith(tuple(".!?"))):
            return cue.model_copy(update={"text": rest[1:]})
    return cue


def seconds_of(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
    return round(whole + int(fraction or 0) / 10.0 ** len(fraction or ""), 3)


def _blocks(lines: list[str], on_flaw: OnFlaw) -> list[_CueBlock]:
    """Split a file at its timing lines. The first block is whatever comes before any cue."""
    blocks = [_CueBlock(0, 0, 0)]
    for number, line in enumerate(lines, 1):
        if timing := _TIMING.fullmatch(line.strip()):
            start, end = seconds_of(*timing.groups()[:4]), seconds_of(*timing.groups()[4:])
            if end < start:
                on_flaw("has a cue that ends before it starts", number)
            blocks.append(_CueBlock(number, start, end, is_timed=start <= end))
        elif _MEANT_AS_TIMING.match(line.strip()) and _has_fractions_or_arrow(line):
            on_flaw("has times that cannot be read", number)
            blocks.append(_CueBlock(number, 0, 0, is_timed=False))
        else:
            blocks[-1].lines.append(line)
    return blocks


def _has_fractions_or_arrow(line: str) -> bool:
    """Say whether a line looks like a timing line, as opposed to text such as 9:00 - 17:00."""
    return bool(re.search(rf":\d\d[,.]\d|{_ARROW}", line))


def _drop_next_name(lines: list[str], *, is_numbered: bool, is_vtt: bool) -> bool:
    """Remove the next cue's number or name from the end of a block. Say if it was a number."""
    filled = [place for place, line in enumerate(lines) if line.strip()]
    if not filled:
        return False
    last = filled[-1]
    is_number = lines[last].strip().isdecimal()
    is_apart = last > 0 and not lines[last - 1].strip()
    if last == len(lines) - 1:
        is_name = (is_apart and (is_number or is_vtt)) or (is_number and is_numbered)
    else:
        is_name = is_number and is_numbered and is_apart and len(filled) > 1
    if is_name:
        del lines[last]
    return is_name and is_number


def _without_notes(lines: list[str]) -> list[str]:
    kept: list[str] = []
    for _, group in groupby(lines, key=lambda line: bool(line.strip())):
        paragraph = list(group)
        if not (kept and _NOT_A_CUE.match(paragraph[0].strip())):
            kept += paragraph
    return kept


def strip_markup(text: str) -> str:
    """Return a cue's plain text. Only known subtitle tags are dropped, so "a<b and c>d" stays."""
    text = _HIDDEN.sub("", _BREAK.sub("\n", text)).replace("\\h", " ")
    closed = {tag[2].lower() for tag in _TAG.finditer(text) if tag[1]}

    def kept(tag: re.Match[str]) -> str:
        """Return a tag that is really text, as in "List<U>", or else an empty string to drop it."""
        name, follows_word = tag[2].lower(), text[tag.start() - 1 : tag.start()].isalnum()
        is_bare = tag[0].strip("<> ").lower() == name
        is_text = name in _RARE_TAGS or follows_word or tag[0].startswith("< ")
        return tag[0] if is_bare and is_text and name not in closed else ""

    text = _TAG.sub(kept, text)
    text = _ENTITY.sub(_unescaped, text)
    lines = _CONTROL.sub("", _ESCAPE_SEQUENCE.sub("", text)).splitlines()
    return "\n".join(filter(None, (" ".join(line.split()) for line in lines)))


def ass_event_text(event: bytes) -> str:
    """Return the plain text of an ASS event, the form in which FFmpeg gives all text subtitles."""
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
    # A position alone does not mark a sign: dialogue from broadcast captions has one too.
    return bool(_PLACED.search(text)) and bool(
        _TURNED.search(text) or not _LIKE_A_SENTENCE.search(ass_event_text(event)[-200:])
    )


def _unescaped(entity: re.Match[str]) -> str:
    """Decode an HTML entity only if it is known: `html.unescape` would find &not in "&notice;"."""
    is_known = entity[0][1] == "#" or entity[0][1:] in html5
    return html.unescape(entity[0]) if is_known else entity[0]
