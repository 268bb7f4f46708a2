"""Gives times to the words of a corrected line, from those of the words that it replaces."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from longtake.core.schema.speech import Word
from longtake.core.text.folding import folded_words, split_words


def retimed(old: Sequence[Word], text: str) -> list[Word]:
    """Split a text into words. One that was there keeps its time, and the others share the rest."""
    before = [
        part for word in old for part in _spread(split_words(word.text), word.start, word.end)
    ]
    after = split_words(text)
    if not (before and after):
        return list(_spread(after, old[0].start, old[-1].end))
    old_words = [tuple(folded_words(word.text)) for word in before]
    matcher = SequenceMatcher(None, old_words, [tuple(folded_words(e)) for e in after], False)
    groups: list[tuple[list[Word], list[str]]] = []
    for change, a, b, c, d in matcher.get_opcodes():
        if change == "equal":
            groups += (([word], [new]) for word, new in zip(before[a:b], after[c:d], strict=True))
        elif change == "insert" and groups:  # It has no time of its own, so it shares a word's.
            groups[-1][1].extend(after[c:d])
        else:
            groups.append((before[a:b], after[c:d]))
    if not groups[0][0]:
        groups[:2] = [(groups[1][0], groups[0][1] + groups[1][1])]
    return [word for was, texts in groups for word in _spread(texts, was[0].start, was[-1].end)]


def _spread(texts: list[str], start: float, end: float) -> Iterator[Word]:
    """Divide a range among words, by their lengths."""
    lengths = list(accumulate(map(len, texts), initial=0))
    for text, edges in zip(texts, pairwise(lengths), strict=True):
        first, last = (round(start + (end - start) * edge / lengths[-1], 3) for edge in edges)
        yield Word(first, last, text)
