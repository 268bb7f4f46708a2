"""The records that `eval` keeps for each question: its answers, their grading and the setup."""

from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, computed_field

from longtake.query.schemas.ask import Evidence, Part, Strategy, Usage

Grade = Literal["correct", "incorrect", "not_attempted"]
FailureKind = Literal[
    "missing_video", "not_indexed", "failed_call", "no_choice", "failed_judge", "not_asked"
]


def sum_usage(usages: Iterable[Usage] = ()) -> Usage:
    listed = list(usages)
    return Usage(**{name: sum(getattr(u, name) for u in listed) for name in Usage.model_fields})


class EvalSetup(BaseModel):
    """Everything that decides the answers. A results file holds only one setup."""

    benchmark: str
    version: str
    models: dict[str, str]
    settings: dict[str, int | float]
    strategy: Strategy
    without: list[Part]
    max_calls: int | None
    max_frames: int | None
    max_tokens: int | None
    cache: bool
    fps: float

    def changes_to(self, other: "EvalSetup") -> list[str]:
        before, now = self._flat(), other._flat()
        return [
            f"{name} was {before.get(name, 'unknown')}, and is now {now.get(name, 'unknown')}"
            for name in before | now
            if before.get(name) != now.get(name)
        ]

    def _flat(self) -> dict[str, object]:
        models = {f"the {role} model": model for role, model in self.models.items()}
        return {**self.model_dump(exclude={"models", "settings"}), **models, **self.settings}


class EvalFailure(BaseModel):
    kind: FailureKind
    cause: str


class AskAttempt(BaseModel):
    """The outcome of asking a question once."""

    answer: str = ""
    choice: str | None = None
    answered: bool = False
    limited: bool = False
    evidence: list[Evidence] = []
    usage: Usage = sum_usage()
    seconds: float | None = None
    """None if the question was never asked."""
    failure: EvalFailure | None = None


class Grading(BaseModel):
    """The grade of an open answer."""

    judge: str | None
    """The model, or None for normalised matching."""
    grade: Grade | None
    reasoning: str = ""
    usage: Usage = sum_usage()
    seconds: float | None = None
    failure: EvalFailure | None = None


class Result(BaseModel):
    """One question's outcome. `mcq` is with options and `textqa` is open, as in VideoEval-Pro."""

    id: str
    digest: str
    answer: str | None
    """The right option's letter."""
    stream: str | None = None
    subtitled: bool = False
    indexed_in_part: bool = False
    located: bool | None = None
    mcq: AskAttempt | None = None
    textqa: AskAttempt | None = None
    verdict: Grading | None = None
    setup: EvalSetup

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mcq_answer(self) -> str | None:
        return (self.mcq.choice or "") if self.mcq else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def mcq_judge(self) -> bool | None:
        if not (self.mcq and self.answer):
            return None
        return not self.mcq.failure and self.mcq.choice == self.answer

    @computed_field  # type: ignore[prop-decorator]
    @property
    def textqa_answer(self) -> str | None:
        return self.textqa.answer if self.textqa else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def textqa_judge(self) -> bool | None:
        if not self.textqa:
            return None
        return bool(self.verdict and self.verdict.grade == "correct")

    def attempts(self) -> list[AskAttempt]:
        return [attempt for attempt in (self.mcq, self.textqa) if attempt]

    def failures(self) -> list[EvalFailure]:
        return [step.failure for step in (*self.attempts(), self.verdict) if step and step.failure]
