"""One run: video by video, do whatever each question still lacks."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from longtake.app.client.library import Library
from longtake.app.evaluation.grading import grade
from longtake.app.evaluation.questions import Question, SubtitleReference
from longtake.app.evaluation.results import (
    AskAttempt,
    EvalFailure,
    EvalSetup,
    Grading,
    Result,
    sum_usage,
)
from longtake.app.evaluation.results_file import ResultsFile
from longtake.app.evaluation.videos import IndexedVideo, VideoIndexer
from longtake.core.errors import AccessDenied, InputError, LongtakeError, Unavailable
from longtake.core.models.protocols import ChatModel
from longtake.query.schemas.ask import Answer, AskProgress, Evidence
from longtake.query.schemas.streams import StreamInfo

# Evidence that covered the whole video would be sure to hold the answer.
LOCATING_PIECES = 3
LOCATING_SECONDS = 30


def ask(
    library: Library,
    setup: EvalSetup,
    stream: str,
    question: str,
    options: Sequence[str],
    on_progress: Callable[[AskProgress], object],
) -> tuple[AskAttempt, bool]:
    """Return the attempt, and whether it met an outage."""
    spent, started = [sum_usage()], time.monotonic()

    def progressed(progress: AskProgress) -> None:
        spent[0] = progress.usage
        on_progress(progress)

    try:
        answer = library.ask(
            question,
            options=options,
            streams=stream,
            strategy=setup.strategy,
            without=setup.without,
            max_calls=setup.max_calls,
            max_frames=setup.max_frames,
            max_tokens=setup.max_tokens,
            cache=setup.cache,
            on_progress=progressed,
        )
    except AccessDenied:
        raise  # Every other question would be refused too.
    except LongtakeError as error:
        failure = EvalFailure(kind="failed_call", cause=str(error))
        attempt = AskAttempt(usage=spent[0], seconds=_since(started), failure=failure)
        return attempt, isinstance(error, Unavailable)
    kept = answer.model_dump(include=set(AskAttempt.model_fields))
    return AskAttempt(**kept, seconds=_since(started), failure=_failure(answer, options)), False


def is_located(evidence: Sequence[Evidence], spans: Sequence[tuple[float, float]]) -> bool:
    short = (e for e in evidence[:LOCATING_PIECES] if e.end - e.start <= LOCATING_SECONDS)
    return any(each.start < end and each.end > start for each in short for start, end in spans)


def _failure(answer: Answer, options: Sequence[str]) -> EvalFailure | None:
    # What is picked without a call that the method wanted may be no more than a guess.
    if step := next((each for each in answer.trace if each.failed), None):
        return EvalFailure(kind="failed_call", cause=f"{step.step} failed: {step.detail}")
    if options and not answer.choice:
        return EvalFailure(kind="no_choice", cause=f"no option was picked: {answer.answer}")
    return None


def _since(started: float) -> float:
    return round(time.monotonic() - started, 3)


# Thousands of questions would otherwise each wait out the same outage.
OUTAGES_IN_A_ROW = 5

Pass = Literal["mcq", "textqa"]
"""With options, and open, by VideoEval-Pro's names for them."""


class ProgressDisplay(Protocol):
    def wait(self, info: StreamInfo) -> StreamInfo:
        """Return once the stream is no longer indexing."""

    def question(self, progress: AskProgress) -> None: ...


@dataclass
class EvalRun:
    footage: VideoIndexer
    results: ResultsFile
    setup: EvalSetup
    judge: ChatModel | None
    ask_open: bool
    current_setup: Callable[[], EvalSetup]
    """Asks the service, which may be given other models during a run."""
    watch: Callable[[], AbstractContextManager[ProgressDisplay]]
    tell: Callable[[str], None]
    index_seconds: float = 0
    resumed: int = 0
    """How many questions needed nothing more."""
    _outages: int = 0
    _told: set[str] = field(default_factory=set)

    @property
    def gave_up(self) -> bool:
        return self._outages >= OUTAGES_IN_A_ROW

    def run(self, questions: list[Question]) -> list[Result]:
        """Return a result for every question, whatever became of it."""
        self._check_judge(questions)
        videos: dict[tuple[str, SubtitleReference | None], list[Question]] = defaultdict(list)
        for each in questions:
            if self._is_done(each):
                self.resumed += 1
            else:
                videos[each.video, each.subtitles].append(each)
        if self.resumed:
            self.tell(f"{self.resumed:,} of {len(questions):,} questions are done already")
        for number, group in enumerate(videos.values(), 1):
            if not self.gave_up:
                with self.watch() as watcher:
                    self._take_video(group, f"video {number:,} of {len(videos):,}", watcher)
        return list(map(self._outcome, questions))

    def _take_video(self, questions: list[Question], label: str, watcher: ProgressDisplay) -> None:
        lacking = [each for each in questions if self._to_ask(each, self._kept(each))]
        indexed = self._index(lacking[0], label, watcher) if lacking else None
        spent = sum_usage()
        for done, question in enumerate(questions):
            step = AskProgress(step=label, done=done, total=len(questions), usage=spent)
            watcher.question(step)
            result = self._kept(question)
            if indexed:
                self._ask(question, result, indexed, watcher)
            if self._lacks_verdict(result) and result.textqa:
                result.verdict = grade(question, result.textqa, self.judge)
            self.results.add(question, result)
            spent = sum_usage([spent, *(e.usage for e in (result.mcq, result.textqa) if e)])
            for failure in result.failures():
                if failure.cause not in self._told:
                    self._told.add(failure.cause)
                    self.tell(f"question {question.id}: {failure.cause}")
            if self.gave_up:
                return

    def _index(
        self, question: Question, label: str, watcher: ProgressDisplay
    ) -> IndexedVideo | EvalFailure:
        try:
            video = self.footage.videos.video(question.video)
        except InputError as error:
            return EvalFailure(kind="missing_video", cause=str(error))
        self.tell(f"{label}: {question.video}")
        started = time.monotonic()
        try:
            return self.footage.index(video, question, watcher.wait)
        except AccessDenied:
            raise
        except LongtakeError as error:
            self._outages += isinstance(error, Unavailable)
            return EvalFailure(kind="not_indexed", cause=str(error))
        finally:
            self.index_seconds += time.monotonic() - started

    def _ask(
        self,
        question: Question,
        result: Result,
        indexed: IndexedVideo | EvalFailure,
        watcher: ProgressDisplay,
    ) -> None:
        for name in self._to_ask(question, result):
            if isinstance(indexed, EvalFailure):
                attempt = AskAttempt(failure=indexed)
            else:
                result.stream, result.subtitled = indexed.stream, indexed.subtitled
                result.indexed_in_part |= indexed.in_part
                options = question.options if name == "mcq" else []
                attempt = self._attempt(indexed.stream, question.text, options, watcher)
            _record(question, result, name, attempt)

    def _attempt(
        self, stream: str, text: str, options: list[str], watcher: ProgressDisplay
    ) -> AskAttempt:
        library = self.footage.library
        attempt, outage = ask(library, self.setup, stream, text, options, watcher.question)
        self._outages = self._outages + 1 if outage else 0
        if not attempt.failure and (changes := self.setup.changes_to(self.current_setup())):
            raise LongtakeError(f"the service has changed: {'; '.join(changes)}; change it back")
        return attempt

    def _kept(self, question: Question) -> Result:
        if kept := self.results.kept_for(question):
            return kept.model_copy()
        return Result(
            id=question.id, digest=question.digest, answer=question.answer, setup=self.setup
        )

    def _outcome(self, question: Question) -> Result:
        """Return this run's view of a result, in which what was never reached has failed."""
        result = self._kept(question)
        unreached = EvalFailure(kind="not_asked", cause="the run stopped at an outage")
        for name in self._to_ask(question, result):
            if getattr(result, name) is None:
                _record(question, result, name, AskAttempt(failure=unreached))
        if not self.ask_open:
            result.textqa = result.verdict = None
        elif result.textqa and not result.textqa.failure and not self._is_by_this_judge(result):
            result.verdict = Grading(judge=self.judge_name, grade=None, failure=unreached)
        return result

    def _is_done(self, question: Question) -> bool:
        result = self._kept(question)
        return not (self._to_ask(question, result) or self._lacks_verdict(result))

    def _to_ask(self, question: Question, result: Result) -> list[Pass]:
        passes: list[tuple[Pass, bool, AskAttempt | None]] = [
            ("mcq", bool(question.options), result.mcq),
            ("textqa", self.ask_open and bool(question.answer_text), result.textqa),
        ]
        return [name for name, wanted, had in passes if wanted and (not had or had.failure)]

    def _lacks_verdict(self, result: Result) -> bool:
        if not (self.ask_open and result.textqa) or result.textqa.failure:
            return False
        return not self._is_by_this_judge(result) or bool(result.verdict and result.verdict.failure)

    def _is_by_this_judge(self, result: Result) -> bool:
        return result.verdict is not None and result.verdict.judge == self.judge_name

    @property
    def judge_name(self) -> str | None:
        return self.judge.name if self.judge else None

    def _check_judge(self, questions: list[Question]) -> None:
        """Another judge grades the kept answers again. Matching must not replace a judge's work."""
        verdicts = (self._kept(each).verdict for each in questions if self.ask_open)
        graded = {each.judge for each in verdicts if each and each.grade}
        if not (others := graded - {self.judge_name}):
            return
        if self.judge is None:
            raise InputError(
                f"the results were judged by {others.pop()}; give --judge, or give -o another file"
            )
        self.tell(f"the open answers that were kept are graded again, by {self.judge.name}")


def _record(question: Question, result: Result, name: Pass, attempt: AskAttempt) -> None:
    if name == "textqa":
        result.textqa, result.verdict = attempt, None
        return
    result.mcq = attempt
    if question.spans:
        result.located = not attempt.failure and is_located(attempt.evidence, question.spans)
