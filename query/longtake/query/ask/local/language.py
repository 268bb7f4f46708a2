"""Reads with no language model: an option is as likely as its meaning is near the words'."""

import math
from collections.abc import Sequence
from dataclasses import replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Finding
from longtake.query.ask.wording.options import letter_quoted
from longtake.query.search.signals import MEANING_SCALE


def skim(inquiry: AskContext, summaries: Sequence[Finding]) -> list[Finding]:
    if not inquiry.options:
        return [replace(each, backing={each.observation: 1}) for each in summaries]
    embed = inquiry.models.text.embed
    meanings = {letter: embed(option) for letter, option in inquiry.options.items()}

    def backing(summary: Finding) -> dict[str, float]:
        for words in (summary.segment.quote or "", summary.observation):
            if letter := letter_quoted(words, inquiry.question, inquiry.options):
                return {letter: 1}
        said = embed(summary.observation)
        odds = {e: math.exp(MEANING_SCALE * float(said @ meanings[e])) for e in meanings}
        return {letter: each / sum(odds.values()) for letter, each in odds.items()}

    return [replace(each, backing=backing(each)) for each in summaries]
