"""Turns findings into one answer, and decides whether that answer is sure."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext, Replaceable, by_number
from longtake.query.ask.context.findings import (
    Conclusion,
    Finding,
    Segment,
    format_scores,
    in_time_order,
    only_relevant,
    top,
)
from longtake.query.ask.steps.citing import cite
from longtake.query.ask.steps.fitting import fitted
from longtake.query.ask.wording.options import letter_in
from longtake.query.ask.wording.topics import new_stems

_MIN_SURE_SCORE = 0.7


class ConclusionReply(ResponseSchema, title="Settled"):
    reasoning: str
    answered: bool
    answer: str
    choice: str
    evidence: list[int]
    quotes: list[str]
    certain: bool


def conclude(
    context: AskContext, findings: Sequence[Finding], remarks: Sequence[str] = ()
) -> Conclusion:
    """Turn findings, and any `remarks` that span several scenes, into one answer.

    The language model decides. If it gives no reply, the findings vote.
    """
    if not findings:
        return Conclusion()
    return settle_conflicts(context, findings, remarks) or vote(context, findings)


def settle_by_words(context: AskContext, segments: Sequence[Segment]) -> Conclusion | None:
    """Answer from what is said and written in segments. Return None if that does not settle it."""
    said = settle_conflicts(context, [Finding(segment, "") for segment in segments], ())
    return said if said and said.answer else None


@Replaceable
def settle_conflicts(
    context: AskContext, findings: Sequence[Finding], remarks: Sequence[str]
) -> Conclusion | None:
    """Have the language model weigh the findings and answer. Return None if the call fails."""
    ordered, options = in_time_order(findings), context.options
    sources = [finding.segment for finding in ordered]
    observations = as_observations(context, ordered)
    by_worth = sorted(zip(ordered, observations, strict=True), key=lambda pair: _worth(pair[0]))
    data = {"observations": observations, "across_scenes": list(remarks)}
    sent = fitted(context, "answer", data, [entry for _, entry in by_worth])
    reply = context.ask_llm("answer", "conclude", ConclusionReply, sources, sent, last=True)
    if reply is None:
        return None
    context.note("answer", reply.reasoning)
    choice = letter_in(reply.choice, options) or letter_in(reply.answer, options)
    answer = options[choice] if choice else reply.answer
    cited = by_number(reply.evidence, ordered) or only_relevant(findings)
    citation = cite(context, reply.quotes, cited, ordered)
    support = citation.support or [seen for seen in only_relevant(findings) if seen.observation]
    if options and not choice:
        choice = top(tally(findings)) or None
    is_timed = len({each.segment.time for each in support if each.is_sighting}) > 1
    is_plain = is_timed or citation.states(context, answer)
    sure = (reply.certain and citation.is_genuine) and (
        is_agreed(context, findings, choice or answer)
        or (is_plain and not is_disputed(context, findings, choice or answer))
    )
    # With no frame seen, only words that are really there, and leave no doubt, make an answer.
    has_basis = any(f.observation for f in findings) or (reply.certain and citation.is_genuine)
    is_answered = reply.answered and answer and support and has_basis
    return Conclusion(answer if is_answered else None, choice, support, sure)


def vote(context: AskContext, findings: Sequence[Finding]) -> Conclusion:
    """Answer by a weighted vote of the relevant findings. With none, only guess an option."""
    relevant = only_relevant(findings)
    votes = tally(relevant) or tally(findings)
    outcome = format_scores(votes) or "no frame gave an answer"
    context.note_substitute("answer", f"by vote, in place of reasoning: {outcome}")
    if not votes:
        return Conclusion()
    winner = top(votes)
    support = supporting(relevant or findings, winner)
    sure = is_agreed(context, findings, winner)
    if not context.options:
        return Conclusion(winner, None, support, sure) if tally(relevant) else Conclusion()
    return Conclusion(context.options[winner] if tally(relevant) else None, winner, support, sure)


def tally(findings: Sequence[Finding]) -> dict[str, float]:
    """Return each answer's share of the findings' weight. Equivalent answers are merged."""
    total = sum(finding.segment.weight for finding in findings) or 1
    return sum_by_answer(
        (answer, score * finding.segment.weight / total)
        for finding in findings
        for answer, score in finding.scores.items()
    )


def sum_by_answer(scores: Iterable[tuple[str, float]]) -> dict[str, float]:
    """Add up the scores of equivalent answers, under the first wording of each."""
    wordings: dict[str, str] = {}
    sums: dict[str, float] = defaultdict(float)
    for answer, score in scores:
        sums[wordings.setdefault(normalised(answer), answer)] += score
    return dict(sums)


def supporting(findings: Sequence[Finding], answer: str) -> list[Finding]:
    """Return the findings that support an answer, strongest first."""

    def weight(finding: Finding) -> float:
        same = (s for said, s in finding.scores.items() if normalised(said) == normalised(answer))
        return finding.segment.weight * max(same, default=0)

    return sorted(filter(weight, findings), key=weight, reverse=True)


def normalised(answer: str) -> str:
    """Drop an answer's case, accents, punctuation and articles, for comparing it with others."""
    words = folded_words(answer)
    return " ".join([word for word in words if word not in ("a", "an", "the")] or words)


def as_observations(context: AskContext, findings: Sequence[Finding]) -> list[dict[str, object]]:
    words = context.footage.listed_fields([finding.segment for finding in findings])
    listed = (
        {
            "number": number,
            "where": str(finding.segment),
            "caption": finding.segment.caption,
            "seen": finding.observation if finding.segment.has_picture else None,
            **fields,
        }
        for number, (finding, fields) in enumerate(zip(findings, words, strict=True), 1)
    )
    return [{name: value for name, value in entry.items() if value} for entry in listed]


@Replaceable
def is_agreed(context: AskContext, findings: Sequence[Finding], answer: str) -> bool:
    """Say whether the findings back an answer, or an option's letter, enough to call it sure."""
    voters = [finding for finding in only_relevant(findings) if finding.scores]
    total = sum(voter.segment.weight for voter in voters)
    score = sum(voter.segment.weight * _score_for(context, voter, answer) for voter in voters)
    if not total or score / total < _MIN_SURE_SCORE:
        return False
    return not (context.options and is_disputed(context, findings, answer))


def is_disputed(context: AskContext, findings: Sequence[Finding], answer: str) -> bool:
    """Say whether any relevant finding prefers another answer."""
    voters = (finding for finding in only_relevant(findings) if finding.scores)
    return any(max(v.scores.values()) > _score_for(context, v, answer) for v in voters)


def _worth(finding: Finding) -> tuple[bool, float]:
    return finding.relevant, finding.segment.weight


def _score_for(context: AskContext, finding: Finding, answer: str) -> float:
    if context.options:
        return finding.scores.get(answer, 0)
    same = (score for said, score in finding.scores.items() if _is_alike(context, said, answer))
    return max(same, default=0)


def _is_alike(context: AskContext, one: str, other: str) -> bool:
    first, second = (new_stems(answer, context.question) for answer in (one, other))
    if not (first and second):
        return folded_words(one) == folded_words(other)
    return first <= second or second <= first
