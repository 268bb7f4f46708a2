"""Grades an open answer: by a judge model if there is one, and otherwise by matching words."""

import re
import time
from collections.abc import Sequence
from dataclasses import replace

from longtake.app.evaluation.cells import unlettered
from longtake.app.evaluation.questions import Question
from longtake.app.evaluation.results import AskAttempt, EvalFailure, Grade, Grading
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, LongtakeError
from longtake.core.models.protocols import ChatModel, ChatRequest, ResponseSchema, UsageMeter
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.core.text.prompts import as_data, prompt
from longtake.query.schemas.ask import Usage

_ARTICLES = {"a", "an", "the"}
_HEDGES = re.compile("no|not|never|neither|nor|or|isnt|arent|wasnt|doesnt|didnt")
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS.split())}
_NUMBER = re.compile(r"(?:(?<!\w)-)?\d+(?:[.:]\d+)*")
_ANY_NUMBER = rf"(?:\d+|\b(?:{'|'.join(_DIGITS)})\b)"
_BEFORE = (
    r"\b(?:at (?:the )?(?:very )?(?:least|most)|(?:more|less|fewer|greater) than|up to|upwards of"
    r"|(?:minimum|maximum) of|over|under|above|below|almost|nearly)\b|[<>≤≥]=?"
)
_AFTER = r"\+|\bplus\b|\bat (?:the )?(?:very )?(?:least|most)\b|\band (?:up|over|above)\W*$"
# "At least 3" does not say that there are 3.
_BOUND = re.compile(rf"({_BEFORE})[\s$€£-]*{_ANY_NUMBER}|{_ANY_NUMBER}(?: \w+)?[\s,%-]*({_AFTER})")


def matches(answer: str, target: str, options: Sequence[str] = ()) -> bool:
    """Say whether an answer has the target's words in order, and nothing that contradicts them.

    It knows no synonyms, so it scores lower than a judge would.
    """
    said, wanted = _words(answer), _words(target)
    if not wanted:
        return answer.strip() == target.strip()
    numbers = _numbers(target)
    if numbers and (_numbers(answer) != numbers or _bounds(answer) != _bounds(target)):
        return False
    if any(map(_HEDGES.fullmatch, set(said) - set(wanted))):
        return False
    choices = [words for option in options if (words := _words(unlettered(option)))]
    # The target may be a short form of the right option, which is then the only one to hold it.
    holders = [choice for choice in choices if _contains(choice, wanted)]
    right = holders[0] if len(holders) == 1 else wanted
    if any(_contains(said, choice) and not _contains(right, choice) for choice in choices):
        return False
    return _contains(said, wanted)


def _words(text: str) -> list[str]:
    words = [_DIGITS.get(word, word) for word in folded_words(_without_commas(text))]
    return [word for word in words if word not in _ARTICLES] or words


def _numbers(text: str) -> set[str]:
    spelt = {_DIGITS[word] for word in folded_words(text) if word in _DIGITS}
    return spelt | set(_NUMBER.findall(_without_commas(text)))


def _bounds(text: str) -> set[str]:
    found = _BOUND.findall(" ".join(text.casefold().split()))
    return {(before or after).rstrip(".! ") for before, after in found}


def _without_commas(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)


def _contains(words: list[str], phrase: list[str]) -> bool:
    return next(phrase_positions(phrase, words), None) is not None


class Mark(ResponseSchema):
    reasoning: str
    grade: Grade


def judge_model(name: str, settings: Settings) -> ChatModel:
    """Return the judge model `name` at the LLM's endpoint, after checking the address and key."""
    if not name.strip():
        raise InputError("--judge needs a model's name")
    if not settings.llm:
        raise InputError(
            "--judge names a model at the language model's endpoint, and there is none; set "
            "LONGTAKE_LLM_URL and LONGTAKE_LLM_MODEL, or leave out --judge"
        )
    from longtake.core.models.endpoint.client import EndpointModel  # openai is slow to import.

    service = replace(settings.llm, model=name.strip(), ability="full")
    judge = EndpointModel(service, timeout=settings.endpoint_timeout, concurrency=1)
    judge.check()
    return judge


def grade(question: Question, attempt: AskAttempt, judge: ChatModel | None) -> Grading:
    name = judge.name if judge else None
    if not attempt.answered:
        return Grading(judge=name, grade="not_attempted")
    if judge is None:
        is_right = matches(attempt.answer, question.answer_text, question.options)
        return Grading(judge=None, grade="correct" if is_right else "incorrect")
    meter, started = UsageMeter(), time.monotonic()
    data = as_data(question=question.text, reference=question.answer_text, answer=attempt.answer)
    request = ChatRequest(prompt(__package__, "judge"), data, meter=meter)
    try:
        mark = judge.generate_json(request, Mark)
        verdict = Grading(judge=name, grade=mark.grade, reasoning=mark.reasoning)
    except LongtakeError as error:
        failure = EvalFailure(kind="failed_judge", cause=str(error))
        verdict = Grading(judge=name, grade=None, failure=failure)
    verdict.seconds = round(time.monotonic() - started, 3)
    verdict.usage = Usage(
        calls=len(meter.calls),
        frames=0,
        input_tokens=sum(call.input_tokens for call in meter.calls),
        output_tokens=sum(call.output_tokens for call in meter.calls),
        calls_without_tokens=sum(call.input_tokens <= 0 for call in meter.calls),
    )
    return verdict
