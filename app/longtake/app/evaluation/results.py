"""The record that `eval` keeps for each question, and the JSON Lines file that holds them.

Results are appended one by one, so that an interrupted run can be resumed.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from pydantic import BaseModel, ValidationError, computed_field

from longtake.app.evaluation.questions import Question
from longtake.core.errors import InputError, Unavailable
from longtake.query.schemas.ask import Evidence, Part, Strategy, Usage

Grade = Literal["correct", "incorrect", "not_attempted"]
FailureKind = Literal[
    "missing_video", "not_indexed", "failed_call", "no_choice", "failed_judge", "not_asked"
]

_OPENING = b'{"id": '
_SPREADSHEETS = (".csv", ".tsv", ".xls", ".xlsx", ".ods")


def sum_usage(usages: Iterable[Usage] = ()) -> Usage:
    listed = list(usages)
    return Usage(**{name: sum(getattr(u, name) for u in listed) for name in Usage.model_fields})


class EvalSetup(BaseModel):
    """The benchmark, models and settings of a run. All results in one file must share them."""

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
    """How long the answer took, or None if the question was never asked."""
    failure: EvalFailure | None = None


class Grading(BaseModel):
    """The grade of an open answer."""

    judge: str | None
    """The judge model's name, or None if the answer was graded by matching words."""
    grade: Grade | None
    reasoning: str = ""
    usage: Usage = sum_usage()
    seconds: float | None = None
    failure: EvalFailure | None = None


class Result(BaseModel):
    """A question's outcome with options (`mcq`) and without (`textqa`), as in VideoEval-Pro."""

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


class ResultsFile:
    """Holds each question's latest result, and appends results to a file if it is given one."""

    def __init__(self, file: BinaryIO | None = None) -> None:
        self.by_id: dict[str, Result] = {}
        self._file = file
        self._lines: dict[str, bytes] = {}

    def current(self, question: Question) -> Result | None:
        """Return the question's stored result, unless the question has changed since."""
        kept = self.by_id.get(question.id)
        return kept if kept and kept.digest == question.digest else None

    def add(self, question: Question, result: Result) -> None:
        self.by_id[result.id] = result
        if not self._file:
            return
        # A round trip turns the NaNs and dates of pandas and Parquet into valid JSON.
        fields = json.dumps(question.row.fields, default=str)
        given = json.loads(fields, parse_constant=lambda _: None)
        row = {"id": result.id} | given | result.model_dump(mode="json")
        line = f"{json.dumps(row)}\n".encode()
        try:
            self._file.write(line)
            self._file.flush()
            os.fsync(self._file.fileno())
        except OSError as error:
            raise _unwritable(self._file.name, error) from error
        self._lines[result.id] = line

    def load(self, file: BinaryIO, path: Path, setup: EvalSetup) -> None:
        whole = file.seek(0)
        line = b"\n"
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    result = Result.model_validate_json(line.removeprefix(b"\xef\xbb\xbf"))
                except ValidationError:
                    if _is_partial_write(line):
                        file.truncate(whole)
                        return
                    raise InputError(
                        f"{path}, line {number}: this is not a result of `longtake eval`; remove "
                        "the line, or give -o another file"
                    ) from None
                if changes := result.setup.changes_to(setup):
                    raise InputError(
                        f"{path} holds the results of another setup: {'; '.join(changes)}. Run as "
                        "before, or give -o another file"
                    )
                self.by_id[result.id] = result
                self._lines[result.id] = line.strip() + b"\n"
            whole += len(line)
        if not line.endswith(b"\n"):
            file.write(b"\n")

    def compact(self, path: Path) -> None:
        """Rewrite the file with one line for each question, since other tools count lines."""
        content = b"".join(self._lines.values())
        staged = path.with_name(f".{path.name}.new")
        try:
            if path.stat().st_size != len(content):
                with staged.open("wb") as file:
                    file.write(content)
                    file.flush()
                    os.fsync(file.fileno())
                shutil.copymode(path, staged)
                staged.replace(path)
        except OSError as error:
            staged.unlink(missing_ok=True)
            raise _unwritable(path, error) from error


@contextmanager
def open_results(path: Path | None, setup: EvalSetup) -> Iterator[ResultsFile]:
    if path is None:
        yield ResultsFile()
        return
    if path.suffix.lower() in _SPREADSHEETS:
        raise InputError(f"results are JSON Lines; give -o a name such as {path.stem}.jsonl")
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file; give -o a name such as results.jsonl")
        file = path.open("a+b")
    except OSError as error:
        raise InputError(f"cannot write {path} ({error.strerror}); check the path") from error
    try:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another run is writing {path}; give -o another file") from None
        results = ResultsFile(file)
        results.load(file, path, setup)
        yield results
        results.compact(path.resolve())
    finally:
        with suppress(OSError):  # It would repeat a failed write, which has been reported.
            file.close()


def _is_partial_write(line: bytes) -> bool:
    """Say whether a file's last line is a half-written result, rather than some other content."""
    written = line.rstrip(b"\0")
    if line.endswith(b"\n") or not _OPENING.startswith(written[: len(_OPENING)]):
        return False
    try:
        json.loads(written)
    except ValueError:
        return True
    return False


def _unwritable(path: object, error: OSError) -> Unavailable:
    return Unavailable(f"cannot write {path} ({error.strerror}); make room, and run it again")
