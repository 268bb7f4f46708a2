"""Chapters and a digest in the footage's own words, for when no model can write them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock
from longtake.core.vectors import Vector
from longtake.query.summaries.boundaries import chapters_in
from longtake.query.summaries.drafts import Draft, shortened
from longtake.query.summaries.pieces import OnScreenText, SceneContent

TITLE_CHARACTERS = 70
# Of the picture's height. Credits, tickers and subtitles are smaller.
_LEAST_LINE_HEIGHT = 0.06
_MOST_LINES = 3
_LEAST_SECONDS = 1.5
_CLAUSE = re.compile(r"[,;:] |\. | (?:with|while|and|which|that|as|in|on|at|against) ")


def title_on_screen(scenes: list[SceneContent]) -> str | None:
    shown = [each for scene in scenes for each in scene.shown if _is_heading(each)]
    best = max(shown, key=_line_height, default=None)
    return " ".join(best.text.split()) if best else None


def title_from(sentence: str) -> str:
    """Cut a long sentence before its last clause that does not fit."""
    if len(sentence := sentence.removesuffix(".")) <= TITLE_CHARACTERS:
        return sentence
    ends = [each.start() for each in _CLAUSE.finditer(sentence)]
    fitting = [end for end in ends if TITLE_CHARACTERS // 3 <= end <= TITLE_CHARACTERS]
    return sentence[: fitting[-1]] if fitting else shortened(sentence, TITLE_CHARACTERS)


def _is_heading(shown: OnScreenText) -> bool:
    left, _, right, _ = shown.box
    is_logo = right < 0.3 or left > 0.7
    return (
        not is_logo
        and shown.end - shown.start >= _LEAST_SECONDS
        and _line_height(shown) >= _LEAST_LINE_HEIGHT
        and len(shown.text.splitlines()) <= _MOST_LINES
        and len(shown.text) <= TITLE_CHARACTERS
        and len("".join(folded_words(shown.text))) >= 4
    )


def _line_height(shown: OnScreenText) -> float:
    return (shown.box[3] - shown.box[1]) / len(shown.text.splitlines())


_MOST_CAPTIONS, _MOST_QUOTES, _MOST_IN_DIGEST = 3, 2, 8
_SENTENCE_CHARACTERS = 240
_MOST_CANDIDATES = 400
# Another sentence must bring the chosen ones this much nearer to all the rest, in mean cosine.
_WORTH_ADDING = 0.06
_WORDS_IN_A_STATEMENT = 5
_PICTURE = "(?:the|this) (?:image|picture|scene|video|frame)"
_PREAMBLE = re.compile(
    rf"^(?:in {_PICTURE},? (?:we (?:can )?see |there (?:is|are) )?"
    rf"|{_PICTURE} (?:shows|depicts|features|displays|is of) )",
    re.IGNORECASE,
)


def extract_chapters(pieces: Iterable[list[SceneContent]]) -> list[Draft]:
    return [_chapter(scenes) for scenes in chapters_in(pieces)]


def extract_digest(chapters: Sequence[Draft]) -> Draft:
    """List the longest chapter of each stretch, so that all parts of the range are in it."""
    start, end = chapters[0].start, chapters[-1].end
    told = [each for each in chapters if each.text]
    if len(told) > _MOST_IN_DIGEST:
        stretches: dict[int, Draft] = {}
        for each in sorted(told, key=lambda each: each.end - each.start):
            middle = (each.start + each.end) / 2
            stretches[int(_MOST_IN_DIGEST * (middle - start) / (end - start))] = each
        told = [stretches[number] for number in sorted(stretches)]
    listed = " ".join(_closed(f"{each.title} ({clock(each.start)})") for each in told)
    longest = max(told or chapters, key=lambda each: each.end - each.start)
    return Draft(start, end, longest.title, longest.text if len(told) == 1 else listed, "extracted")


def _chapter(scenes: list[SceneContent]) -> Draft:
    start, end = scenes[0].scene.start, scenes[-1].scene.end
    captions = [
        (_first_sentence(each.scene.caption), each.caption, each.seconds)
        for each in scenes
        if each.scene.caption and each.caption is not None
    ]
    lines = [line for each in scenes for line in each.said]
    statements = [each for each in lines if len(folded_words(each.text)) >= _WORDS_IN_A_STATEMENT]
    quotes = [(each.text, each.vector, each.end - each.start) for each in statements or lines]
    seen, said = _central(captions, _MOST_CAPTIONS), _central(quotes, _MOST_QUOTES)
    sentences = [_closed(captions[number][0]) for number in sorted(seen)]
    if said:
        quoted = (shortened(quotes[number][0], _SENTENCE_CHARACTERS) for number in sorted(said))
        sentences.append("Said: " + " ".join(f'"{each}"' for each in quoted))
    if heading := title_on_screen(scenes):
        sentences.append(f'On screen: "{heading}"')
    shows, tells = [captions[n][0] for n in seen], [quotes[n][0] for n in said]
    # Under a picture that hardly changes, it is the talk that tells one chapter from the next.
    is_talk = len(seen) == 1 and sum(each[2] for each in quotes) > (end - start) / 2
    leads = tells if is_talk else shows + tells
    title = title_from(heading or next(iter(leads), "Nothing described"))
    return Draft(start, end, title, " ".join(sentences), "extracted")


def _central(candidates: Sequence[tuple[str, Vector, float]], most: int) -> list[int]:
    """Pick the one that is most like the rest, and then those that stand for what it does not."""
    if not candidates:
        return []
    seconds = np.array([max(each[2], 0.01) for each in candidates])
    kept = np.argsort(-seconds, kind="stable")[:_MOST_CANDIDATES]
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


def _closed(sentence: str) -> str:
    return f"{sentence}." if sentence[-1:].isalnum() or re.search(r"\w\)$", sentence) else sentence
