"""Answers one question by the strategy that it names, and says what the answer rests on."""

from collections.abc import Callable
from dataclasses import replace

from longtake.core.errors import Stopped
from longtake.core.telemetry import metrics
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.declining import decline, has_footage, is_about_an_absent_time
from longtake.query.ask.local.leads import named_spans
from longtake.query.ask.local.premises import LEAST_POINTS, checked
from longtake.query.ask.local.quoting import answer_verbatim, everywhere, mark_read, recite_all
from longtake.query.ask.local.statements import find_statement
from longtake.query.ask.steps.certainty import needs_reasoning, with_its_words
from longtake.query.ask.steps.present import has_a_present
from longtake.query.ask.strategies.auto import auto
from longtake.query.ask.strategies.hicrew.strategy import hicrew
from longtake.query.ask.strategies.mrvideo.strategy import mrvideo
from longtake.query.ask.strategies.uniform import uniform
from longtake.query.ask.wording.question import Wording, read_wording
from longtake.query.ask.wording.spoken import asks_what_is_said
from longtake.query.schemas.ask import Answer, Strategy

STRATEGIES: dict[Strategy, Callable[[AskContext, Wording], Conclusion]] = {
    "auto": auto,
    "mrvideo": mrvideo,
    "hicrew": hicrew,
    "uniform": uniform,
}


def ask(inquiry: AskContext, strategy: Strategy) -> Answer:
    outcome = "failed"
    try:
        wording = read_wording(inquiry.question)
        wording = replace(wording, about_now=wording.about_now and has_a_present(inquiry))
        answer = _answer(inquiry, wording, _conclude(inquiry, wording, strategy))
        outcome = "answered" if answer.answered else "declined"
        return answer
    except Stopped:
        outcome = "cancelled"
        raise
    finally:
        metrics.questions.labels(strategy, outcome).inc()


def _conclude(inquiry: AskContext, wording: Wording, strategy: Strategy) -> Conclusion:
    if not has_footage(inquiry) or is_about_an_absent_time(inquiry, wording):
        return Conclusion()
    if strategy != "uniform" and (verbatim := answer_verbatim(inquiry, wording)):
        return verbatim

    def look() -> Conclusion:
        return checked(inquiry, wording, STRATEGIES[strategy](inquiry, wording))

    reads = inquiry.can_reason or inquiry.can_compare
    if strategy == "uniform" or reads or wording.about_now or wording.counted:
        conclusion = look()
    else:
        conclusion = _from_words(inquiry, wording, look)
    if not reads and needs_reasoning(inquiry):
        conclusion = replace(conclusion, sure=False)
    if inquiry.failures and not (conclusion.answer or inquiry.has_looked):
        # That the footage does not say is not known, since none of it was seen.
        raise inquiry.failures[-1]
    return conclusion


def _from_words(
    inquiry: AskContext, wording: Wording, look: Callable[[], Conclusion]
) -> Conclusion:
    """Prefer a sentence that answers to a small model's guess at a frame."""
    named = named_spans(inquiry, wording)
    for signal in ("speech", "text"):
        mark_read(inquiry, signal, named or everywhere(inquiry))
    if inquiry.options:
        return look()
    stated = find_statement(inquiry, wording, named)
    if asks_what_is_said(inquiry.question) and not stated:
        has_topic = " about " in inquiry.question.rstrip("? ")
        return Conclusion() if has_topic or named else recite_all(inquiry)
    if not stated:
        return look()
    if stated.is_outright or inquiry.footage.picture_points(inquiry.question) < LEAST_POINTS:
        return stated.conclusion
    seen = look()
    return seen if seen.answer else stated.conclusion


def _answer(inquiry: AskContext, wording: Wording, conclusion: Conclusion) -> Answer:
    why_not, said = (None, conclusion.answer) if conclusion.answer else decline(inquiry, wording)
    choice = conclusion.choice
    if choice is None and inquiry.options and has_footage(inquiry):
        choice = next(iter(inquiry.options))
        inquiry.note("answer", "nothing speaks for any option, so the first is picked")
    support = [] if why_not else conclusion.support
    return Answer(
        answer=said,
        choice=choice,
        answered=why_not is None,
        sure=conclusion.sure and not (why_not or inquiry.limited or inquiry.failures),
        why_not=why_not,
        evidence=[with_its_words(inquiry, each, said).as_evidence() for each in support],
        examined=inquiry.examined(),
        limited=inquiry.limited,
        coverage=[window.coverage() for window in inquiry.footage.windows],
        trace=inquiry.trace,
        usage=inquiry.budget.usage(),
    )
