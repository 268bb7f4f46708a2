"""Respells the words of a transcript as the terms of a user's vocabulary.

Given a list of names as its prompt, Whisper also writes them where nobody said them. So a sound is
first transcribed with no prompt. It is then decoded again, prompted with only the terms that some
of its words resemble. Those words are replaced where Whisper now writes the term in their place,
and the rest of the second transcript is discarded.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Indel, LCSseq

from longtake.core.schema.speech import Word
from longtake.core.text.folding import POSSESSIVE, WordToken, folded_words, phrase_positions, tokens

# The least share of their sounds that a term and some words must have in common.
MIN_LIKENESS = 0.7
# A long prompt costs time, and Whisper attends less to each of its terms.
MAX_PROMPTED = 10
# A word of a longer term, such as a surname, is a term too if it has this many letters.
_SHORTEST_PART = 4
# Whisper may hear one unknown word as several that it knows.
_MOST_EXTRA_WORDS = 2
# Spellings that sound alike in most languages that use the Latin alphabet.
_ALIKE = {"ph": "f", "ck": "k", "qu": "k", "gh": "", "th": "t", "ch": "k", "x": "ks"}
_ALIKE_LETTERS = str.maketrans("cqzwyvdbg", "kksuiftpk", "h")
_VOWELS = re.compile("[aeiou]+")


class _Form(NamedTuple):
    """A term, or one word of it."""

    term: str
    words: list[str]


class _Match(NamedTuple):
    likeness: float
    first: int
    stop: int
    form: _Form


def respelt(
    words: list[Word], vocabulary: Sequence[str], decode: Callable[[str], str]
) -> list[Word]:
    """Return the words with the vocabulary's spellings. `decode` transcribes after a prompt."""
    text = "".join(word.text for word in words)
    heard = tokens(text)
    matches = _matches(text, heard, tuple(vocabulary))
    terms = list(dict.fromkeys(match.form.term for match in matches))[:MAX_PROMPTED]
    if not terms:
        return words
    prompted = decode(f"{', '.join(reversed(terms))}.")
    again = tokens(prompted)
    before, after = _bare(text, heard), _bare(prompted, again)
    same = {
        block.b + step: block.a + step
        for block in LCSseq.editops(before, after).as_matching_blocks()
        for step in range(block.size)
    }
    changes: dict[range, str] = {}
    # A whole name comes before its parts.
    for match in sorted(matches, key=lambda match: -len(match.form.words)):
        span = range(heard[match.first].start, heard[match.stop - 1].end)
        if match.form.term not in terms or any(_overlap(span, other) for other in changes):
            continue
        for first in phrase_positions(match.form.words, after):
            stop = first + len(match.form.words)
            if _is_in_place(match, range(first, stop), same, len(before)):
                changes[span] = prompted[again[first].start : again[stop - 1].end]
                break
    for span in sorted(changes, key=lambda span: -span.start):
        if text[span.start : span.stop] != changes[span]:
            words = _replaced(words, span, changes[span])
    return words


def _is_in_place(match: _Match, written: range, same: dict[int, int], count: int) -> bool:
    """Say whether the second transcript's `written` words stand where the first has a match.

    `same` maps the words that the two share, from the second to the first, which has `count`.
    """
    lowest = max((same[at] + 1 for at in same if at < written.start), default=0)
    highest = min((same[at] for at in same if at >= written.stop), default=count)
    if match.stop - match.first < len(written):
        # Otherwise a first name could be added beside the word that was heard for it.
        return (lowest, highest) == (match.first, match.stop)
    shared = (same[at] for at in written if at in same)
    is_between = lowest <= match.first and match.stop <= highest
    return is_between and all(match.first <= at < match.stop for at in shared)


def _matches(text: str, heard: list[WordToken], vocabulary: tuple[str, ...]) -> list[_Match]:
    """Find the runs of words that resemble a term but are not spelt as one. The best is first."""
    forms, sounds = _forms(vocabulary)
    if not (forms and heard):
        return []
    bare = _bare(text, heard)
    longest = max(len(form.words) for form in forms) + _MOST_EXTRA_WORDS
    runs = [
        (first, stop)
        for first in range(len(bare))
        for stop in range(first + 1, min(len(bare), first + longest) + 1)
    ]
    likeness = np.mean(
        [
            process.cdist(
                [key(sound) for sound in sounds],
                [key(_sound_of(bare[first:stop])) for first, stop in runs],
                scorer=Indel.normalized_similarity,
            )
            for key in (str, _without_vowels)
        ],
        axis=0,
    )
    found = [
        _Match(float(likeness[form, run]), *runs[run], forms[form])
        for form, run in np.argwhere(likeness >= MIN_LIKENESS).tolist()
    ]

    def is_spelt(match: _Match) -> bool:
        written = text[heard[match.first].start : heard[match.stop - 1].end]
        is_same = bare[match.first : match.stop] == match.form.words
        return is_same and POSSESSIVE.sub("", written).lower() in match.form.term.lower()

    right = {(at, m.form.term) for m in found if is_spelt(m) for at in range(m.first, m.stop)}
    places = {at for at, _ in right}

    def needs_no_change(match: _Match) -> bool:
        """Say whether it holds its own term spelt right, or nothing but terms that are."""
        run = range(match.first, match.stop)
        return places.issuperset(run) or any((at, match.form.term) in right for at in run)

    wrong = (match for match in found if not needs_no_change(match))
    return sorted(wrong, key=lambda match: (-match.likeness, match.stop - match.first))


@lru_cache(8)
def _forms(vocabulary: tuple[str, ...]) -> tuple[list[_Form], list[str]]:
    """Return the forms in which the terms may be said, and the sound of each."""
    forms = [form for term in vocabulary for form in _forms_of(term)]
    return forms, [_sound_of(form.words) for form in forms]


def _forms_of(term: str) -> Iterator[_Form]:
    if words := _bare(term, tokens(term)):
        yield _Form(term, words)
    if len(words) > 1:
        yield from (_Form(term, [word]) for word in words if len(word) >= _SHORTEST_PART)


def _bare(text: str, found: list[WordToken]) -> list[str]:
    """Return each word folded, and without a possessive ending."""
    return ["".join(folded_words(POSSESSIVE.sub("", text[start:end]))) for _, start, end in found]


def _sound_of(words: list[str]) -> str:
    letters = re.sub("|".join(_ALIKE), lambda found: _ALIKE[found[0]], "".join(words))
    return re.sub(r"(.)\1+", r"\1", letters.translate(_ALIKE_LETTERS))


def _without_vowels(sound: str) -> str:
    """Make all vowels one, since they are what Whisper most often spells otherwise."""
    return _VOWELS.sub("a", sound)


def _overlap(one: range, other: range) -> bool:
    return one.start < other.stop and other.start < one.stop


def _replaced(words: list[Word], span: range, spelling: str) -> list[Word]:
    """Replace a range of the words' joined text. The new words share the time of the old."""
    edges = [0, *accumulate(len(word.text) for word in words)]
    hit = [at for at, pair in enumerate(pairwise(edges)) if _overlap(span, range(*pair))]
    first, last = hit[0], hit[-1]
    head = words[first].text[: span.start - edges[first]]
    texts = re.findall(r"\s*\S+", head + spelling + words[last].text[span.stop - edges[last] :])
    times = np.linspace(words[first].start, words[last].end, len(texts) + 1).tolist()
    new = [Word(*pair, text) for pair, text in zip(pairwise(times), texts, strict=True)]
    return [*words[:first], *new, *words[last + 1 :]]
