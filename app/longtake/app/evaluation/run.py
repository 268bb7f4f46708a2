"""Runs a benchmark video by video, asking and grading whatever has no stored result."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from longtake.app.evaluation.grading import grade
from longtake.app.evaluation.questions import Question, SubtitleReference
from longtake.app.evaluation.results import (
    AskAttempt,
    EvalFailure,
    EvalSetup,
    Grading,
    Result,
    ResultsFile,
    sum_usage,
)
from longtake.app.evaluation.videos import IndexedVideo, VideoIndexer
from longtake.core.errors import AccessDenied, InputError, LongtakeError, Unavailable
from longtake.core.models.protocols import ChatModel
from longtake.query.schemas.ask import Answer, AskProgress, Evidence
from longtake.query.schemas.streams import StreamInfo

# Thousands of questions would otherwise each wait out the same outage.
OUTAGES_IN_A_ROW = 5
# Only the first few short pieces of evidence count, since all of a video would hold any answer.
LOCATING_PIECES = 3
LOCATING_SECONDS = 30
ASK_OPTIONS = {"strategy", "without", "max_calls", "max_frames", "max_tokens", "cache"}

Mode = Literal["mcq", "textqa"]
"""How a question is asked: with options, or open."""


class ProgressDisplay(Protocol):
    def stream(self, info: StreamInfo) -> None: ...

    def question(self, progress: AskProgress) -> None: ...


@dataclass
class EvalRun:
    indexer: VideoIndexer
    results: ResultsFile
    setup: EvalSetup
    judge: ChatModel | None
    ask_open: bool
    service_info: Callable[[], dict[str, Any]]
    """Fetches the service's version and models, which may be changed during a run."""
    new_display: Callable[[], AbstractContextManager[ProgressDisplay]]
    """Makes one video's progress display. Bars for hundreds of videos would not fit on a screen."""
    notify: Callable[[str], None]
    index_seconds: float = 0
    resumed: int = 0
    """How many questions an earlier run had finished."""
    _outages: int = 0
    _reported: set[str] = field(default_factory=set)

    @property
    def gave_up(self) -> bool:
        return self._outages >= OUTAGES_IN_A_ROW

    @property
    def judge_name(self) -> str | None:
        return self.judge.name if self.judge else None

    def run(self, questions: list[Question]) -> list[Result]:
        """Ask and grade the questions, and return a result for each, even if it failed."""
        self._check_judge(questions)
        videos: dict[tuple[str, SubtitleReference | None], list[Question]] = defaultdict(list)
        for question in questions:
            result = self._stored(question)
            if self._modes_left(question, result) or self._needs_grading(result):
                videos[question.video, question.subtitles].append(question)
            else:
                self.resumed += 1
        if self.resumed:
            self.notify(f"{self.resumed:,} of {len(questions):,} questions are done already")
        for number, group in enumerate(videos.values(), 1):
            if not self.gave_up:
                with self.new_display() as display:
                    self._run_video(group, f"video {number:,} of {len(videos):,}", display)
        return list(map(self._final_result, questions))

    def _run_video(self, questions: list[Question], label: str, display: ProgressDisplay) -> None:
        unasked = [q for q in questions if self._modes_left(q, self._stored(q))]
        video = self._index(unasked[0], label, display) if unasked else None
        spent = sum_usage()
        for done, question in enumerate(questions):
            display.question(AskProgress(step=label, done=done, total=len(questions), usage=spent))
            result = self._stored(question)
            for mode in self._modes_left(question, result):
                if isinstance(video, IndexedVideo):
                    result.stream, result.subtitled = video.stream, video.subtitled
                    result.indexed_in_part |= video.in_part
                    attempt = self._ask(video.stream, question, mode, display)
                else:
                    attempt = AskAttempt(failure=video)
                _record(question, result, mode, attempt)
            if self._needs_grading(result) and result.textqa:
                result.verdict = grade(question, result.textqa, self.judge)
            self.results.add(question, result)
            spent = sum_usage([spent, *(attempt.usage for attempt in result.attempts())])
            for failure in result.failures():
                if failure.cause not in self._reported:
                    self._reported.add(failure.cause)
                    self.notify(f"question {question.id}: {failure.cause}")
            if self.gave_up:
                return

    def _index(
        self, question: Question, label: str, display: ProgressDisplay
    ) -> IndexedVideo | EvalFailure:
        try:
            video = self.indexer.videos.video(question.video)
        except InputError as error:
            return EvalFailure(kind="missing_video", cause=str(error))
        self.notify(f"{label}: {question.video}")
        started = time.monotonic()
        try:
            return self.indexer.index(video, question, display.stream)
        except AccessDenied:
            raise
        except LongtakeError as error:
            self._outages += isinstance(error, Unavailable)
            return EvalFailure(kind="not_indexed", cause=str(error))
        finally:
            self.index_seconds += time.monotonic() - started

    def _ask(
        self, stream: str, question: Question, mode: Mode, display: ProgressDisplay
    ) -> AskAttempt:
        attempt, started = AskAttempt(), time.monotonic()
        options = question.options if mode == "mcq" else []

        def progressed(progress: AskProgress) -> None:
            attempt.usage = progress.usage  # Kept if the question then fails.
            display.question(progress)

        given = self.setup.model_dump(include=ASK_OPTIONS)
        try:
            answer = self.indexer.library.ask(
                question.text, options=options, streams=stream, on_progress=progressed, **given
            )
        except AccessDenied:
            raise  # Every other question would be refused too.
        except LongtakeError as error:
            attempt.failure = EvalFailure(kind="failed_call", cause=str(error))
            self._outages = self._outages + 1 if isinstance(error, Unavailable) else 0
        else:
            fields = answer.model_dump(include=set(AskAttempt.model_fields))
            attempt, self._outages = AskAttempt(**fields, failure=_failure_in(answer, options)), 0
        attempt.seconds = round(time.monotonic() - started, 3)
        if attempt.failure:
            return attempt
        if changes := self.setup.changes_to(self.setup.model_copy(update=self.service_info())):
            raise LongtakeError(f"the service has changed: {'; '.join(changes)}; change it back")
        return attempt

    def _stored(self, question: Question) -> Result:
        """Return a copy of the question's stored result, or an empty one."""
        if stored := self.results.current(question):
            return stored.model_copy()
        return Result(
            id=question.id, digest=question.digest, answer=question.answer, setup=self.setup
        )

    def _final_result(self, question: Question) -> Result:
        """Return a question's result for the report, marking steps that never ran as failed."""
        result = self._stored(question)
        unreached = EvalFailure(kind="not_asked", cause="the run stopped at an outage")
        for mode in self._modes_left(question, result):
            if getattr(result, mode) is None:
                _record(question, result, mode, AskAttempt(failure=unreached))
        if not self.ask_open:
            result.textqa = result.verdict = None
        elif result.textqa and not result.textqa.failure and not self._is_by_this_judge(result):
            result.verdict = Grading(judge=self.judge_name, grade=None, failure=unreached)
        return result

    def _modes_left(self, question: Question, result: Result) -> list[Mode]:
        """Return the modes in which a question has not been asked yet, or was asked and failed."""
        modes: list[tuple[Mode, bool, AskAttempt | None]] = [
            ("mcq", bool(question.options), result.mcq),
            ("textqa", self.ask_open and bool(question.answer_text), result.textqa),
        ]
        return [mode for mode, wanted, last in modes if wanted and (not last or last.failure)]

    def _needs_grading(self, result: Result) -> bool:
        if not (self.ask_open and result.textqa) or result.textqa.failure:
            return False
        return not self._is_by_this_judge(result) or bool(result.verdict and result.verdict.failure)

    def _is_by_this_judge(self, result: Result) -> bool:
        return result.verdict is not None and result.verdict.judge == self.judge_name

    def _check_judge(self, questions: list[Question]) -> None:
        """Raise if a judge graded the stored results and this run has none. Warn if it differs."""
        verdicts = (self._stored(question).verdict for question in questions if self.ask_open)
        judges = {verdict.judge for verdict in verdicts if verdict and verdict.grade}
        if not (others := judges - {self.judge_name}):
            return
        if self.judge is None:
            raise InputError(
                f"the results were judged by {others.pop()}; give --judge, or give -o another file"
            )
        self.notify(f"the open answers that were kept are graded again, by {self.judge.name}")


def is_located(evidence: Sequence[Evidence], spans: Sequence[Sequence[float]]) -> bool:
    """Say whether one of the first few short pieces of evidence overlaps one of `spans`."""
    short = (p for p in evidence[:LOCATING_PIECES] if p.end - p.start <= LOCATING_SECONDS)
    return any(piece.start < end and piece.end > start for piece in short for start, end in spans)


def _failure_in(answer: Answer, options: Sequence[str]) -> EvalFailure | None:
    # An answer that lost one of its model calls may be no more than a guess.
    if failed := next((step for step in answer.trace if step.failed), None):
        return EvalFailure(kind="failed_call", cause=f"{failed.step} failed: {failed.detail}")
    if options and not answer.choice:
        return EvalFailure(kind="no_choice", cause=f"no option was picked: {answer.answer}")
    return None


def _record(question: Question, result: Result, mode: Mode, attempt: AskAttempt) -> None:
    if mode == "textqa":
        result.textqa, result.verdict = attempt, None
        return
    result.mcq = attempt
    if question.spans:
        result.located = not attempt.failure and is_located(attempt.evidence, question.spans)
