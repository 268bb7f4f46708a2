"""Drafts a decoder's next tokens from n-grams of its earlier replies, for speculative decoding.

Checking several tokens costs a decoder little more than checking one, and only the drafted tokens
that it would have written are kept. Captions of one stream repeat themselves a great deal.
"""

from collections.abc import Sequence

_NGRAM_TOKENS = 3
_DRAFT_TOKENS = 4
# About 500 captions.
_MAX_NGRAMS = 50_000


class NgramDrafter:
    def __init__(self) -> None:
        self._next: dict[tuple[int, ...], int] = {}

    def draft(self, tokens: Sequence[int]) -> list[int]:
        longer = list(tokens)
        for _ in range(_DRAFT_TOKENS):
            known = (self._next.get(suffix) for suffix in _suffixes(longer))
            if (guess := next((token for token in known if token is not None), None)) is None:
                break
            longer.append(guess)
        return longer[len(tokens) :]

    def learn(self, tokens: Sequence[int]) -> None:
        if len(self._next) > _MAX_NGRAMS:
            self._next = {}
        for count in range(1, len(tokens)):
            self._next.update(dict.fromkeys(_suffixes(tokens[:count]), tokens[count]))


def _suffixes(tokens: Sequence[int]) -> list[tuple[int, ...]]:
    return [tuple(tokens[-size:]) for size in range(_NGRAM_TOKENS, 0, -1)]
