"""Grade an open answer, by a judge model if there is one."""

import time
from dataclasses import replace

from longtake.app.evaluation.matching import matches
from longtake.app.evaluation.questions import Question
from longtake.app.evaluation.results import Attempt, Failure, Grade, Verdict
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, LongtakeError
from longtake.core.models import Chat, Form, Meter, Request
from longtake.core.text.prompts import as_data, prompt
from longtake.query.schemas.ask import Usage


class Mark(Form):
    reasoning: str
    grade: Grade


def judge_model(name: str, settings: Settings) -> Chat:
    """Return this model at the language model's endpoint, having checked the address and key."""
    if not name.strip():
        raise InputError("--judge needs a model's name")
    if not settings.llm:
        raise InputError(
            "--judge names a model at the language model's endpoint, and there is none; set "
            "LONGTAKE_LLM_URL and LONGTAKE_LLM_MODEL, or leave out --judge"
        )
    from longtake.core.models.endpoint import Endpoint  # openai takes a second to import.

    service = replace(settings.llm, model=name.strip(), ability="full")
    judge = Endpoint(service, timeout=settings.endpoint_timeout, concurrency=1, max_pictures=0)
    judge.check()
    return judge


def grade(question: Question, attempt: Attempt, judge: Chat | None) -> Verdict:
    name = judge.name if judge else None
    if not attempt.answered:
        return Verdict(judge=name, grade="not_attempted")
    if judge is None:
        is_right = matches(attempt.answer, question.answer_text, question.options)
        return Verdict(judge=None, grade="correct" if is_right else "incorrect")
    meter, started = Meter(), time.monotonic()
    data = as_data(question=question.text, reference=question.answer_text, answer=attempt.answer)
    try:
        mark = judge.fill(Request(prompt(__package__, "judge"), data, meter=meter), Mark)
        verdict = Verdict(judge=name, grade=mark.grade, reasoning=mark.reasoning)
    except LongtakeError as error:
        failure = Failure(kind="failed_judge", cause=str(error))
        verdict = Verdict(judge=name, grade=None, failure=failure)
    verdict.seconds = round(time.monotonic() - started, 3)
    verdict.usage = Usage(
        calls=len(meter.calls),
        frames=0,
        input_tokens=sum(call.input_tokens for call in meter.calls),
        output_tokens=sum(call.output_tokens for call in meter.calls),
    )
    return verdict
