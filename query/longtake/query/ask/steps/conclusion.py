"""The reduce of goal-aware analysis: settle conflicts between findings, and answer."""

from collections import defaultdict
from collections.abc import Sequence

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.folding import folded_words
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext, numbered, places_of
from longtake.query.ask.context.findings import Conclusion, Finding, in_order
from longtake.query.ask.steps.certainty import is_agreed
from longtake.query.ask.wording.options import letter_in


class Settled(ResponseSchema):
    reasoning: str
    answered: bool
    answer: str
    choice: str
    evidence: list[int]


def conclude(
    inquiry: AskContext, findings: Sequence[Finding], overview: Sequence[str] = ()
) -> Conclusion:
    """`overview` is what was found across several scenes."""
    if not findings:
        return Conclusion()
    if inquiry.can_reason:
        settled = inquiry.one("answer", lambda: _by_reasoning(inquiry, findings, overview))
        if settled:
            return settled
    return by_vote(inquiry, findings)


def by_vote(inquiry: AskContext, findings: Sequence[Finding]) -> Conclusion:
    relevant = [each for each in findings if each.relevant]
    votes = tally(relevant) or tally(findings)
    if not votes:
        inquiry.substitute("answer", "by vote, in place of reasoning: no frame gave an answer")
        return Conclusion()
    winner = max(votes, key=votes.__getitem__)
    inquiry.substitute("answer", f"by vote, in place of reasoning: {standings(votes)}")
    support = backers(relevant or findings, winner)
    sure = is_agreed(inquiry, findings, winner)
    if not inquiry.options:
        return Conclusion(winner, None, support, sure) if tally(relevant) else Conclusion()
    return Conclusion(inquiry.options[winner] if tally(relevant) else None, winner, support, sure)


def tally(findings: Sequence[Finding]) -> dict[str, float]:
    """Return each answer's share of the findings' weight, under its first wording."""
    total = sum(each.segment.weight for each in findings) or 1
    wordings: dict[str, str] = {}
    votes: dict[str, float] = defaultdict(float)
    for finding in findings:
        for answer, backing in finding.backing.items():
            wording = wordings.setdefault(gist(answer), answer)
            votes[wording] += backing * finding.segment.weight / total
    return dict(votes)


def backers(findings: Sequence[Finding], answer: str) -> list[Finding]:
    """Return the findings that lend an answer any weight, those that lend most first."""

    def lent(finding: Finding) -> float:
        same = (share for said, share in finding.backing.items() if gist(said) == gist(answer))
        return finding.segment.weight * max(same, default=0)

    return sorted(filter(lent, findings), key=lent, reverse=True)


def standings(votes: dict[str, float]) -> str:
    return ", ".join(f"{each} {votes[each]:.2f}" for each in sorted(votes, key=lambda e: -votes[e]))


def gist(answer: str) -> str:
    words = folded_words(answer)
    return " ".join([word for word in words if word not in ("a", "an", "the")] or words)


def as_observations(inquiry: AskContext, findings: Sequence[Finding]) -> list[dict[str, object]]:
    return [
        {
            "number": number,
            "where": str(each.segment),
            "caption": each.segment.caption,
            "seen": each.observation if each.segment.has_picture else None,
            **inquiry.footage.words_of(each.segment),
        }
        for number, each in enumerate(findings, 1)
    ]


def _by_reasoning(
    inquiry: AskContext, findings: Sequence[Finding], overview: Sequence[str]
) -> Conclusion:
    ordered, options = in_order(findings), inquiry.options
    settled = inquiry.fill(
        prompt(__package__, "conclude"),
        Settled,
        places_of(each.segment for each in ordered),
        last=True,
        observations=as_observations(inquiry, ordered),
        across_scenes=overview,
    )
    inquiry.note("answer", settled.reasoning)
    choice = letter_in(settled.choice, options) or letter_in(settled.answer, options)
    answer = options[choice] if choice else settled.answer
    support = numbered(settled.evidence, ordered) or [each for each in findings if each.relevant]
    if options and not choice and (votes := tally(findings)):
        choice = max(votes, key=votes.__getitem__)
    sure = is_agreed(inquiry, findings, choice or answer)
    is_answered = settled.answered and answer and support
    return Conclusion(answer if is_answered else None, choice, support, sure)
