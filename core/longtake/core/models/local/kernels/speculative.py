"""Guesses a model's next tokens from its earlier replies.

Reading several tokens costs a decoder little more than reading one, and only the guesses that it
would have written itself are kept. Captions of one stream repeat themselves a great deal.
"""

from collections.abc import Sequence

_CONTEXT = 3
_AHEAD = 4
# About 500 captions.
_MOST_REMEMBERED = 50_000


class NgramDrafter:
    def __init__(self) -> None:
        self._next: dict[tuple[int, ...], int] = {}

    def after(self, tokens: Sequence[int]) -> list[int]:
        longer = list(tokens)
        for _ in range(_AHEAD):
            known = (self._next.get(each) for each in _endings(longer))
            if (guess := next((each for each in known if each is not None), None)) is None:
                break
            longer.append(guess)
        return longer[len(tokens) :]

    def learn(self, tokens: Sequence[int]) -> None:
        if len(self._next) > _MOST_REMEMBERED:
            self._next = {}
        for count in range(1, len(tokens)):
            self._next.update(dict.fromkeys(_endings(tokens[:count]), tokens[count]))


def _endings(tokens: Sequence[int]) -> list[tuple[int, ...]]:
    return [tuple(tokens[-size:]) for size in range(_CONTEXT, 0, -1)]
