"""Builds chapters and a digest from captions and quotes, when no language model can write them."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock
from longtake.core.vectors import Vector
from longtake.query.summaries.boundaries import chapters_in
from longtake.query.summaries.drafts import Draft, shortened
from longtake.query.summaries.pieces import OnScreenText, SceneContent

_TITLE_CHARACTERS = 70
# A title's lines are at least this share of the picture's height. Credits and tickers are smaller.
_MIN_LINE_HEIGHT = 0.06
_MAX_LINES = 3
_MIN_SECONDS = 1.5
_CLAUSE = re.compile(r"[,;:] |\. | (?:with|while|and|which|that|as|in|on|at|against) ")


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
        and shown.end - shown.start >= _MIN_SECONDS
        and _line_height(shown) >= _MIN_LINE_HEIGHT
        and len(shown.text.splitlines()) <= _MAX_LINES
        and len(shown.text) <= _TITLE_CHARACTERS
        and len("".join(folded_words(shown.text))) >= 4
    )


def _line_height(shown: OnScreenText) -> float:
    return (shown.box[3] - shown.box[1]) / len(shown.text.splitlines())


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


def extract_chapters(pieces: Iterable[list[SceneContent]]) -> list[Draft]:
    return [_chapter(scenes) for scenes in chapters_in(pieces)]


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
    """Return the index of the text most like the rest, then of those that best cover the others.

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
