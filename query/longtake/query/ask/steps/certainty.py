"""Says whether what was found agrees on an answer, and finds the words that it rests on."""

import re
from collections.abc import Sequence
from dataclasses import replace

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Finding
from longtake.query.ask.wording.topics import news_in

LEAST_BACKING = 0.7
_NEGATION = re.compile(
    r"\b(?:not|never|no|none|nobody|nothing|neither|except|without)\b|n['\u2019]t\b", re.IGNORECASE
)
_VERDICTS = {"yes", "no", "true", "false"}


def asks_for_a_verdict(inquiry: AskContext) -> bool:
    """Say whether an option is a yes or a no, which is not borne out by being said."""
    return any(" ".join(folded_words(each)) in _VERDICTS for each in inquiry.options.values())


def needs_reasoning(inquiry: AskContext) -> bool:
    """Say whether matching words and pictures may give the opposite of the answer."""
    return asks_for_a_verdict(inquiry) or bool(_NEGATION.search(inquiry.question))


def is_agreed(inquiry: AskContext, findings: Sequence[Finding], answer: str) -> bool:
    """`answer` is an option's letter, where there are options."""
    voters = [each for each in findings if each.relevant and each.backing]
    total = sum(each.segment.weight for each in voters)
    backing = sum(each.segment.weight * _backing(inquiry, each, answer) for each in voters)
    if not total or backing / total < LEAST_BACKING:
        return False
    if inquiry.options:
        return not any(_is_against(each, answer) for each in voters)
    return inquiry.can_compare or any(_is_borne_out(inquiry, each, answer) for each in voters)


def with_its_words(inquiry: AskContext, finding: Finding, answer: str) -> Finding:
    """Quote the words there that hold the answer, if it was not found by any."""
    segment, news = finding.segment, news_in(answer, inquiry.question)
    if segment.quote or not news:
        return finding
    for signal in ("speech", "text"):
        for line in inquiry.footage.lines_in(segment.window, signal, *segment.range):
            if 2 * len(news & news_in(line.quote or "", "")) > len(news):
                quoted = replace(segment, quote=line.quote, play_from=line.play_from)
                return replace(finding, segment=quoted)
    return finding


def _backing(inquiry: AskContext, finding: Finding, answer: str) -> float:
    if inquiry.options:
        return finding.backing.get(answer, 0)
    same = (each for said, each in finding.backing.items() if _is_alike(inquiry, said, answer))
    return max(same, default=0)


def _is_alike(inquiry: AskContext, one: str, other: str) -> bool:
    first, second = (news_in(each, inquiry.question) for each in (one, other))
    if not (first and second):
        return folded_words(one) == folded_words(other)
    return first <= second or second <= first


def _is_against(finding: Finding, letter: str) -> bool:
    return max(finding.backing.values()) > finding.backing.get(letter, 0)


def _is_borne_out(inquiry: AskContext, finding: Finding, answer: str) -> bool:
    """A small model answers anything. No question led its caption, or the footage's own words."""
    segment, news = finding.segment, news_in(answer, inquiry.question)
    known = news_in(f"{segment.caption or ''} {segment.quote or ''}", "")
    return segment.has_picture and bool(news) and news <= known
