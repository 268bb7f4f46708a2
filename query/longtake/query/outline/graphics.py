"""Sorts the text on screen into headings, a channel's logos and watermarks, and credits."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from rapidfuzz import fuzz

from longtake.core import ranges
from longtake.core.media.boxes import is_in_corner, same_place, width
from longtake.core.text.folding import folded_words
from longtake.query.outline.material import Material, ScreenText, Utterance, mean_direction

# Two readings in one place are of one text if one is this much like a part of the other, of 100.
_SAME_TEXT = 80
# A screencast shows thousands of texts, so each is compared only with the longest-lasting ones.
_TEXTS_COMPARED = 100
# A logo or a watermark is up for this long in all, in a corner or over this many cuts.
_LOGO_SECONDS, _LOGO_CUTS = 25, 3
# A logo that is not read for this long is taken to have stayed.
_LOGO_LAPSE_SECONDS = 8
# A line that comes with this many different texts is a label, such as BREAKING NEWS.
_LABEL_USES = 3
_MIN_SECONDS, _MAX_LINES, _MAX_CHARACTERS = 1.5, 3, 100
# Heights of a line, as shares of the picture's.
_MIN_STRAP_HEIGHT, _MIN_SLIDE_TITLE_HEIGHT, _MIN_CARD_HEIGHT = 0.035, 0.05, 0.06
_TOP_BAND, _LOWER_THIRD, _CENTRED = 0.25, 0.62, 0.12
_NAME_STRAP_SECONDS, _MIN_HEADLINE_WORDS = 15, 3
# A strap is a headline if it is this near in meaning to what is said while it is up.
ON_TOPIC, _TALK_REACH_SECONDS = 0.25, 10
# Headlines play on words, so one that stays up need only be this near.
NEAR_TOPIC, _LASTING_SECONDS = 0.1, 10
# What is added to that nearness if all of its longer words are spoken, by their first letters.
_ALL_SPOKEN, _STEM_LETTERS = 0.4, 4
# Rolling credits are this many blocks in a row, mostly of capitalised words, with little speech.
_CREDIT_BLOCKS, _CREDIT_LAPSE_SECONDS, _CAPITALISED_SHARE, _TALK_SHARE = 6, 6, 0.6, 0.5

WEB_ADDRESS = re.compile(r"\bwww\.|https?:|\w\.(?:com|org|net|co|tv|io|de|fr|es|it|nl|jp)\b", re.I)
_TIME_OR_DATE = re.compile(r"\d[:\uff1a]\d\d|\d{1,4}[-/.]\d\d?[-/.]\d{2,4}")
_CREDIT = re.compile(
    r"\b(?:presents?|presenta|presente|prasentiert|starring|copyright|productions?$|coming soon"
    r"|(?:directed|produced|written|edited|music|supported|sponsored|created|film) by"
    r"|the end$|regie|realise par|un film de|dirigid[oa] por|diretto da)\b"
)


@dataclass(frozen=True)
class Heading:
    """Text that may name a chapter: a title card, a slide's title or a headline strap."""

    shown: ScreenText
    """The text's longest showing, with an empty line for any label."""
    spans: ranges.Ranges
    is_card: bool
    """It is set as a title, so it need not be about what is said."""
    heads_a_list: bool = False
    """It is the first two lines of a slide, and has a title only if the first is the larger."""


@dataclass(frozen=True)
class Graphics:
    headings: list[Heading]
    logos: list[ranges.Ranges]
    """For each logo or watermark, the ranges in which it is up."""
    credits: ranges.Ranges
    passing: list[ScreenText]
    """The text that neither scrolls nor belongs to a logo or the credits."""
    straps: list[Heading]
    """The lower thirds that are set as headlines, whatever they are about."""


def sort_graphics(material: Material) -> Graphics:
    credit_spans = _credits(material)
    still = [
        text
        for text in material.shown
        if not text.moving and not ranges.within([(text.start, text.end)], credit_spans)
    ]
    distinct = {tuple(text.lines) for text in still if text.lines[1:]}
    uses = Counter(line for lines in distinct for line in lines)
    cuts = [scene.start for scene in material.scenes if scene.cut]
    graphics = Graphics([], [], credit_spans, [], [])
    for showings in _same_texts(still):
        longest, spans = showings[0], ranges.union((text.start, text.end) for text in showings)
        if _is_set_as_headline(longest) and (own := _without_labels(longest, uses)):
            graphics.straps.append(Heading(own, spans, is_card=False))
        stays = _is_logo(longest, spans, cuts)
        if stays and not (
            _reads_as_title(longest) and _relevance_while_up(longest, material) >= ON_TOPIC
        ):
            graphics.logos.append(bridged(spans, _LOGO_LAPSE_SECONDS))
            continue
        graphics.passing.extend(showings)
        # Texts that are nearly the same may still differ in what matters: "Part 1" and "Part 2".
        by_letters: dict[str, list[ScreenText]] = defaultdict(list)
        for text in showings:
            by_letters[letters_of(text.text)].append(text)
        headings = (_heading(same, uses, material) for same in by_letters.values())
        graphics.headings.extend(filter(None, headings))
    return graphics


def _heading(showings: list[ScreenText], uses: Counter[str], material: Material) -> Heading | None:
    text, spans = showings[0], ranges.union((each.start, each.end) for each in showings)
    if len(text.lines) > _MAX_LINES and text.box[1] < _TOP_BAND:
        left, top, right, _ = text.box
        box = left, top, right, top + 2 * text.line_height
        head = replace(text, lines=text.lines[:2], box=box, vector=None)
        is_large = text.line_height >= _MIN_SLIDE_TITLE_HEIGHT
        is_title = is_large and _reads_as_title(replace(head, lines=text.lines[:1]))
        return Heading(head, spans, is_card=True, heads_a_list=True) if is_title else None
    own = _without_labels(text, uses)
    if not own or not _reads_as_title(text) or _is_name_strap(text):
        return None
    stays = ranges.length(spans) >= _LASTING_SECONDS
    if _is_card(text) or _relevance_while_up(text, material) >= (NEAR_TOPIC if stays else ON_TOPIC):
        return Heading(own, spans, _is_card(text))
    return None


def _without_labels(text: ScreenText, uses: Counter[str]) -> ScreenText | None:
    own = [line if uses[line] < _LABEL_USES else "" for line in text.lines]
    return replace(text, lines=own) if any(own) else None


def bridged(spans: ranges.Ranges, seconds: float) -> ranges.Ranges:
    """Join the ranges that are at most this many seconds apart."""
    joined: ranges.Ranges = []
    for start, end in spans:
        if joined and start - joined[-1][1] <= seconds:
            joined[-1] = (joined[-1][0], end)
        else:
            joined.append((start, end))
    return joined


def relevance(text: ScreenText, said: Sequence[Utterance]) -> float:
    """Score how much a text is about some talk, by its meaning and by the words that they share."""
    if not said or text.vector is None:
        return 0
    stems, spoken = _stems(text.text), _stems(" ".join(line.text for line in said))
    cosine = float((mean_direction([line.vector for line in said]) * text.vector).sum())
    return cosine + _ALL_SPOKEN * len(stems & spoken) / max(2, len(stems))


def _stems(text: str) -> set[str]:
    return {word[:_STEM_LETTERS] for word in folded_words(text) if len(word) >= _STEM_LETTERS}


def letters_of(text: str) -> str:
    return "".join(folded_words(text))


def _same_texts(texts: list[ScreenText]) -> list[list[ScreenText]]:
    """Group the showings of each text, longest first, allowing for misread and half-hidden ones."""
    groups: list[tuple[str, list[ScreenText]]] = []
    for text in sorted(texts, key=lambda text: text.start - text.end):
        letters = letters_of(text.text)
        alike = (
            showings
            for spelt, showings in groups[:_TEXTS_COMPARED]
            if same_place(text.box, showings[0].box)
            and len(text.lines) == len(showings[0].lines)
            and _is_reading_of(letters, spelt)
        )
        if group := next(alike, None):
            group.append(text)
        else:
            groups.append((letters, [text]))
    return [showings for _, showings in groups]


def _is_reading_of(letters: str, spelt: str) -> bool:
    compare = fuzz.partial_ratio if len(letters) < len(spelt) else fuzz.ratio
    return compare(letters, spelt) >= _SAME_TEXT


def _is_at_edge(text: ScreenText) -> bool:
    left, top, right, bottom = text.box
    return ((right < 0.3 or left > 0.7) and (bottom < 0.2 or top > 0.9)) or is_in_corner(text.box)


def _is_logo(text: ScreenText, spans: ranges.Ranges, cuts: list[float]) -> bool:
    shots = {
        shot
        for start, end in spans
        for shot in range(bisect_left(cuts, start + 0.5), bisect_left(cuts, end - 0.5) + 1)
    }
    stays = _is_at_edge(text) or len(shots) > _LOGO_CUTS
    return stays and ranges.length(spans) >= _LOGO_SECONDS


def _relevance_while_up(text: ScreenText, material: Material) -> float:
    start, end = text.start - _TALK_REACH_SECONDS, text.end + _TALK_REACH_SECONDS
    said = [line for line in material.said if line.end > start and line.start < end]
    return relevance(text, said)


def _reads_as_title(text: ScreenText) -> bool:
    words = text.text
    letters, figures = sum(map(str.isalpha, words)), sum(map(str.isdigit, words))
    return (
        text.end - text.start >= _MIN_SECONDS
        and text.line_height >= _MIN_STRAP_HEIGHT
        and len(text.lines) <= _MAX_LINES
        and len(words) <= _MAX_CHARACTERS
        and letters >= max(4 if words.isascii() else 2, 2 * figures)
        and not _is_at_edge(text)
        and not (WEB_ADDRESS.search(words) or _TIME_OR_DATE.search(words))
        and not _CREDIT.search(" ".join(folded_words(words)))
    )


def _is_name_strap(text: ScreenText) -> bool:
    """Say whether a text is set out as a person's name above their role."""
    name = text.lines[0].split()
    return (
        text.box[1] >= _LOWER_THIRD
        and len(text.lines) > 1
        and (text.end - text.start <= _NAME_STRAP_SECONDS or not text.lines[0].isupper())
        and 2 <= len(name) <= 3
        and all(word[0].isupper() for word in name)
    )


def _is_set_as_headline(text: ScreenText) -> bool:
    """Say whether a text is a lower third of more words than a label or a name has."""
    words = folded_words(text.text)
    return (
        text.box[1] >= _LOWER_THIRD
        and len(words) >= _MIN_HEADLINE_WORDS
        and (len(words) > _MIN_HEADLINE_WORDS or not text.text.istitle())
        and _reads_as_title(text)
        and not _is_name_strap(text)
    )


def _is_card(text: ScreenText) -> bool:
    left, top, right, bottom = text.box
    if bottom <= _TOP_BAND:
        return text.line_height >= _MIN_SLIDE_TITLE_HEIGHT and width(text.box) >= _CENTRED
    is_centred = abs((left + right) / 2 - 0.5) <= _CENTRED
    return is_centred and top < _LOWER_THIRD and text.line_height >= _MIN_CARD_HEIGHT


def _credits(material: Material) -> ranges.Ranges:
    """Return the ranges of rolling credits, with the cards that come just before and after."""
    rolling = [text for text in material.shown if text.moving and text.lines[1:]]
    spoken = ranges.union((line.start, line.end) for line in material.said)
    found = []
    for start, end in bridged(
        ranges.union((t.start, t.end) for t in rolling), _CREDIT_LAPSE_SECONDS
    ):
        blocks = [text for text in rolling if start <= text.start <= end]
        initials = [word[0] for text in blocks for word in text.text.split() if word[0].isalpha()]
        if (
            len(blocks) >= _CREDIT_BLOCKS
            and sum(map(str.isupper, initials)) >= _CAPITALISED_SHARE * len(initials) > 0
            and ranges.length(ranges.within(spoken, [(start, end)])) < _TALK_SHARE * (end - start)
        ):
            found.append((start, end))
    lists = ranges.union((t.start, t.end) for t in material.shown if t.moving or t.lines[1:])
    # A ticker may run through the credits and beyond, so only so much is added.
    near = ranges.union((start - 2 * _CREDIT_LAPSE_SECONDS, end + 60) for start, end in found)
    joined = bridged(ranges.within(lists, near), _CREDIT_LAPSE_SECONDS)
    return [span for span in joined if ranges.within([span], found)]
