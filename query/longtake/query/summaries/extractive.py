"""Builds chapters and a digest from captions and quotes, when no language model can write them.

Chapters start where the footage changes most. That depends only on the few minutes around each
scene, so later footage does not move a boundary.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import TypeVar

import numpy as np

from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock
from longtake.core.vectors import Vector
from longtake.query.summaries.drafts import Draft, shortened
from longtake.query.summaries.pieces import OnScreenText, SceneContent, SpokenLine, unit

_TITLE_CHARACTERS = 70
# A title's lines are at least this share of the picture's height. Credits and tickers are smaller.
_MIN_LINE_HEIGHT = 0.06
_MAX_TITLE_LINES = 3
_MIN_TITLE_SECONDS = 1.5
_CLAUSE = re.compile(r"[,;:] |\. | (?:with|while|and|which|that|as|in|on|at|against) ")
_MAX_CAPTIONS, _MAX_QUOTES, _MAX_IN_DIGEST = 3, 2, 8
_SENTENCE_CHARACTERS = 240
_MAX_CANDIDATES = 400
# Another sentence must bring the chosen ones this much nearer to all the rest, in mean cosine.
_WORTH_ADDING = 0.06
_WORDS_IN_A_STATEMENT = 5
_PICTURE = "(?:the|this) (?:image|picture|scene|video|frame)"
_PREAMBLE = re.compile(
    rf"^(?:in {_PICTURE},? (?:we (?:can )?see |there (?:is|are) )?"
    rf"|{_PICTURE} (?:shows|depicts|features|displays|is of) )",
    re.IGNORECASE,
)

# A boundary must be the greatest change for some seconds around it. Smaller changes need more.
_CHANGES, _CLEAR_SECONDS = (0.35, 0.6, 1.0), (150, 45, 10)
_LONGEST_CHAPTER_SECONDS = 1800
_GAP_SECONDS = 30
# How far to each side is compared. Talk needs longer than pictures to show its subject.
_PICTURE_SECONDS, _TALK_SECONDS = 30, 60
# About how far apart unrelated footage is, in each kind of vector. A change of 1 is that far.
_LOOKS_APART, _CAPTIONS_APART, _TALK_APART = 0.4, 0.8, 0.8
_CAPTION_WEIGHT, _ENTITY_WEIGHT = 0.4, 0.2
# Small samples of speech always differ, so a change counts in full from this many lines a side.
_LINES_FOR_A_SUBJECT = 8
# A cut that is more than `_MARGIN` seconds inside a sentence counts for less.
_MARGIN, _MID_SENTENCE_SHARE = 1.0, 0.85

T = TypeVar("T")
_Scored = tuple[SceneContent, float]
"""A scene, with how much the footage changes at its start."""
_Side = Sequence[tuple[SceneContent, float]]
"""The scenes on one side of a time, each with its seconds inside the range being compared."""


def extract_chapters(pieces: Iterable[list[SceneContent]]) -> list[Draft]:
    return [_chapter(scenes) for scenes in _chapters_in(pieces)]


def extract_digest(chapters: Sequence[Draft]) -> Draft:
    """Make a digest that lists the chapters' titles: at most one for each eighth of the range."""
    start, end = chapters[0].start, chapters[-1].end
    described = [draft for draft in chapters if draft.text]
    if len(described) > _MAX_IN_DIGEST:
        longest_in = {
            int(_MAX_IN_DIGEST * ((draft.start + draft.end) / 2 - start) / (end - start)): draft
            for draft in sorted(described, key=lambda draft: draft.seconds)
        }
        described = [longest_in[part] for part in sorted(longest_in)]
    listed = " ".join(
        _with_full_stop(f"{draft.title} ({clock(draft.start)})") for draft in described
    )
    longest = max(described or chapters, key=lambda draft: draft.seconds)
    return Draft(
        start, end, longest.title, longest.text if len(described) == 1 else listed, "extracted"
    )


def _chapter(scenes: list[SceneContent]) -> Draft:
    start, end = scenes[0].scene.start, scenes[-1].scene.end
    captions = [
        (_first_sentence(content.scene.caption), content.caption, content.seconds)
        for content in scenes
        if content.scene.caption and content.caption is not None
    ]
    lines = [line for content in scenes for line in content.said]
    statements = [line for line in lines if len(folded_words(line.text)) >= _WORDS_IN_A_STATEMENT]
    quotes = [(line.text, line.vector, line.end - line.start) for line in statements or lines]
    seen, said = _most_typical(captions, _MAX_CAPTIONS), _most_typical(quotes, _MAX_QUOTES)
    sentences = [_with_full_stop(captions[number][0]) for number in sorted(seen)]
    if said:
        quoted = (shortened(quotes[number][0], _SENTENCE_CHARACTERS) for number in sorted(said))
        sentences.append("Said: " + " ".join(f'"{quote}"' for quote in quoted))
    if heading := _title_on_screen(scenes):
        sentences.append(f'On screen: "{heading}"')
    shows, tells = [captions[n][0] for n in seen], [quotes[n][0] for n in said]
    # Under a picture that hardly changes, it is the talk that tells one chapter from the next.
    is_talk = len(seen) == 1 and sum(quote[2] for quote in quotes) > (end - start) / 2
    leads = tells if is_talk else shows + tells
    title = _title_from(heading or next(iter(leads), "Nothing described"))
    return Draft(start, end, title, " ".join(sentences), "extracted")


def _most_typical(candidates: Sequence[tuple[str, Vector, float]], most: int) -> list[int]:
    """Return the indices of up to `most` texts that best represent them all, most typical first.

    A candidate is a text, its vector, and the seconds that it lasts.
    """
    if not candidates:
        return []
    seconds = np.array([max(length, 0.01) for _, _, length in candidates])
    kept = np.argsort(-seconds, kind="stable")[:_MAX_CANDIDATES]
    vectors = np.stack([candidates[number][1] for number in kept])
    likeness, shares = np.einsum("iv,jv->ij", vectors, vectors), seconds[kept] / seconds[kept].sum()
    picked: list[int] = []
    reached = np.full(len(kept), -1.0)
    while len(picked) < most:
        gains = ((likeness - reached).clip(0) * shares).sum(axis=1)
        if gains[best := gains.argmax()] < _WORTH_ADDING:
            break
        picked.append(int(kept[best]))
        reached = np.maximum(reached, likeness[best])
    return picked


def _first_sentence(caption: str) -> str:
    sentence = re.split(r"(?<=[a-z]{3}\.) (?=[A-Z])", _PREAMBLE.sub("", caption))[0]
    return shortened(sentence[:1].upper() + sentence[1:], _SENTENCE_CHARACTERS)


def _with_full_stop(sentence: str) -> str:
    return f"{sentence}." if sentence[-1:].isalnum() or re.search(r"\w\)$", sentence) else sentence


def _title_on_screen(scenes: list[SceneContent]) -> str | None:
    shown = [text for scene in scenes for text in scene.shown if _is_heading(text)]
    best = max(shown, key=_line_height, default=None)
    return " ".join(best.text.split()) if best else None


def _title_from(sentence: str) -> str:
    """Make a title of a sentence, cutting a long one at the last clause boundary that fits."""
    if len(sentence := sentence.removesuffix(".")) <= _TITLE_CHARACTERS:
        return sentence
    ends = [clause.start() for clause in _CLAUSE.finditer(sentence)]
    fitting = [end for end in ends if _TITLE_CHARACTERS // 3 <= end <= _TITLE_CHARACTERS]
    return sentence[: fitting[-1]] if fitting else shortened(sentence, _TITLE_CHARACTERS)


def _is_heading(shown: OnScreenText) -> bool:
    left, _, right, _ = shown.box
    is_logo = right < 0.3 or left > 0.7
    return (
        not is_logo
        and shown.end - shown.start >= _MIN_TITLE_SECONDS
        and _line_height(shown) >= _MIN_LINE_HEIGHT
        and len(shown.text.splitlines()) <= _MAX_TITLE_LINES
        and len(shown.text) <= _TITLE_CHARACTERS
        and len("".join(folded_words(shown.text))) >= 4
    )


def _line_height(shown: OnScreenText) -> float:
    return (shown.box[3] - shown.box[1]) / len(shown.text.splitlines())


def _chapters_in(pieces: Iterable[list[SceneContent]]) -> Iterator[list[SceneContent]]:
    """Group scenes into chapters, starting a new one where the footage changes most."""
    scored = (
        [(content, _change_at(content.scene.start, around)) for content in piece]
        for piece, around in _with_neighbours(pieces)
    )
    chapter: list[SceneContent] = []
    for piece, around in _with_neighbours(scored):
        for content, change in piece:
            if chapter and (_must_end(chapter, content) or _is_peak(content, change, around)):
                yield chapter
                chapter = []
            chapter.append(content)
    if chapter:
        yield chapter


def _with_neighbours(pieces: Iterable[list[T]]) -> Iterator[tuple[list[T], list[T]]]:
    before: list[T] = []
    for piece, after in pairwise(chain(pieces, [[]])):
        yield piece, [*before, *piece, *after]
        before = piece


def _must_end(chapter: list[SceneContent], following: SceneContent) -> bool:
    start, end = chapter[0].scene.start, chapter[-1].scene.end
    return following.scene.start - end >= _GAP_SECONDS or end - start >= _LONGEST_CHAPTER_SECONDS


def _is_peak(content: SceneContent, change: float, around: list[_Scored]) -> bool:
    if change < _CHANGES[0]:
        return False
    time, clear = content.scene.start, np.interp(change, _CHANGES, _CLEAR_SECONDS)
    room = min(time - around[0][0].scene.start, around[-1][0].scene.end - time)
    rivals = (pair for pair in around if abs(pair[0].scene.start - time) <= clear)
    return bool(room >= clear / 3) and max(rivals, key=lambda pair: pair[1])[0] is content


def _change_at(time: float, scenes: Sequence[SceneContent]) -> float:
    """Score how unlike the footage before and after a time are. Unrelated footage is about 1."""
    near = [s for s in scenes if _overlap(s, time - _TALK_SECONDS, time + _TALK_SECONDS)]
    before, after = (
        [(scene, seconds) for scene in near if (seconds := _overlap(scene, *span))]
        for span in ((time - _PICTURE_SECONDS, time), (time, time + _PICTURE_SECONDS))
    )
    lines = [line for scene in near for line in scene.said]
    change = max(_visual_change(before, after), _speech_change(time, lines))
    runs_on = any(line.start + _MARGIN < time < line.end - _MARGIN for line in lines)
    return change * _MID_SENTENCE_SHARE if runs_on else change


def _overlap(content: SceneContent, start: float, end: float) -> float:
    return max(0, min(content.scene.end, end) - max(content.scene.start, start))


def _visual_change(before: _Side, after: _Side) -> float:
    signals = [
        (_distance(before, after, lambda scene: scene.look), _LOOKS_APART, 1),
        (_distance(before, after, lambda scene: scene.caption), _CAPTIONS_APART, _CAPTION_WEIGHT),
        (_entity_turnover(before, after), 1, _ENTITY_WEIGHT),
    ]
    known = [
        (value / unrelated, weight) for value, unrelated, weight in signals if value is not None
    ]
    return sum(value * weight for value, weight in known) / max(1, sum(w for _, w in known))


def _distance(
    before: _Side, after: _Side, of: Callable[[SceneContent], Vector | None]
) -> float | None:
    """Return the mean distance from each scene to the most similar one across a boundary."""
    sides = [
        [(v, s) for scene, s in side if (v := of(scene)) is not None] for side in (before, after)
    ]
    if not all(sides):
        return None
    # Not a matrix product, whose threads would take the cores from the models.
    cosines = np.einsum("bv,av->ba", *(np.stack([v for v, _ in side]) for side in sides))
    nearest = (
        np.average(cosines.max(axis=axis), weights=[seconds for _, seconds in side])
        for axis, side in zip((1, 0), sides, strict=True)
    )
    return 1 - float(sum(nearest)) / 2


def _entity_turnover(before: _Side, after: _Side) -> float | None:
    """Return the share of entities that do not cross a boundary, on the side that has fewer."""
    left, right = (
        {entity.id for s, _ in side for entity in s.scene.entities} for side in (before, after)
    )
    return 1 - len(left & right) / min(len(left), len(right)) if left and right else None


def _speech_change(time: float, lines: list[SpokenLine]) -> float:
    before, after = (
        [s.vector for s in lines if 0 < sign * ((s.start + s.end) / 2 - time) <= _TALK_SECONDS]
        for sign in (-1, 1)
    )
    if not (fewest := min(len(before), len(after))):
        return 0
    cosine = float((unit(np.sum(before, axis=0)) * unit(np.sum(after, axis=0))).sum())
    return (1 - cosine) / _TALK_APART * min(1, fewest / _LINES_FOR_A_SUBJECT)
