"""The agent's conversation so far, cut down to what fits in a call."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from longtake.core.models.protocols import ChatRequest, ToolRound, ToolSpec
from longtake.core.text.prompts import as_data, prompt

_DROPPED = "(Dropped to make room. Call again if you need it.)"
# A shorter result is most often what the vision model saw, which costs the most to get again.
_SHORT_RESULT = 600


@dataclass(frozen=True)
class History:
    tools: Sequence[ToolSpec]
    opening: dict[str, list[str]]
    """The results of the calls that were made before the first turn, by tool."""
    asked: dict[str, object]
    rounds: tuple[ToolRound, ...] = ()

    @property
    def request(self) -> ChatRequest:
        return ChatRequest(prompt(__package__, "agent"), as_data(**self.opening, **self.asked))

    @property
    def also_sent(self) -> str:
        """What a call sends besides the request, as text of about that size."""
        rounds = (
            [
                each.turn.text,
                *(f"{c.name} {c.arguments}" for c in each.turn.calls),
                *each.results,
                each.remark,
            ]
            for each in self.rounds
        )
        tools = json.dumps([asdict(tool) for tool in self.tools], separators=(",", ":"))
        return "\n".join([tools, *(part for parts in rounds for part in parts)])

    @property
    def characters(self) -> int:
        request = self.request
        return len(request.instructions) + len(request.data) + len(self.also_sent)

    def then(self, latest: ToolRound) -> "History":
        return replace(self, rounds=(*self.rounds, latest))

    def with_remark(self, remark: str) -> "History":
        if not self.rounds:
            return replace(self, asked={**self.asked, "remark": remark})
        return replace(self, rounds=(*self.rounds[:-1], replace(self.rounds[-1], remark=remark)))

    def within(self, characters: int) -> "History":
        """Drop results until it fits: old long ones, then old short ones, and the newest last."""
        fitted = self
        for tool in self.opening if self.rounds else ():
            if fitted.characters > characters:
                fitted = replace(fitted, opening={**fitted.opening, tool: [_DROPPED]})
        places = [
            (number == len(self.rounds) - 1, len(result) < _SHORT_RESULT, number, at)
            for number, each in enumerate(self.rounds)
            for at, result in enumerate(each.results)
        ]
        for *_, number, at in sorted(places):
            if fitted.characters <= characters:
                break
            rounds, results = list(fitted.rounds), list(fitted.rounds[number].results)
            results[at] = min(results[at], _DROPPED, key=len)
            rounds[number] = replace(rounds[number], results=results)
            fitted = replace(fitted, rounds=tuple(rounds))
        return fitted
