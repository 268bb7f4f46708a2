"""Shows progress: as bars on a terminal, or else as a log line now and then."""

import sys
import threading
import time
from typing import TYPE_CHECKING, Self

from longtake.app.cli.shared.terminal import sanitize
from longtake.core.stages import SCAN, STAGES
from longtake.core.telemetry import transfers
from longtake.core.telemetry.logs import log
from longtake.core.text.plurals import counted
from longtake.core.text.times import clock
from longtake.query.schemas.ask import AskProgress
from longtake.query.schemas.streams import StreamInfo

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_LOG_EVERY_SECONDS = 30
# Captions arrive seconds apart and vary in length, so the rate is taken over minutes.
_RATE_SECONDS = 300
_LABEL_LENGTH = 32


class ProgressBars:
    """Shows the progress of streams and questions, and in its `with` block of file transfers."""

    def __init__(self) -> None:
        self._is_terminal = sys.stderr.isatty()
        self._progress: Progress | None = None
        self._starting = threading.Lock()  # Downloads report from threads of their own.
        self._tasks: dict[tuple[str, str], TaskID] = {}
        self._logged: dict[str, float] = {}

    def __enter__(self) -> Self:
        transfers.watchers.append(self.transfer)
        return self

    def __exit__(self, *_: object) -> None:
        transfers.watchers.remove(self.transfer)
        if self._progress:
            self._progress.stop()

    def transfer(self, direction: transfers.Direction, name: str, done: int, total: int) -> None:
        amount = f"{done / 1e6:,.0f} of {total / 1e6:,.0f} MB"
        self._draw(name.rpartition("/")[2], direction, done, total, amount)
        if self._is_time_to_log(name):
            log.info("transfer_progress", direction=direction, name=name, bytes=done, total=total)

    def stream(self, info: StreamInfo) -> None:
        coverage = info.coverage
        has_lost_start = coverage.expired and coverage.recorded and not coverage.unlisted
        expired = coverage.recorded[0][0] if has_lost_start else 0
        expected = 0 if coverage.complete else info.expected_seconds or 0
        total = max(expired + info.seconds, expected)
        pictured = max(0, total - coverage.seconds("sound_only"))
        stages = {}
        for stage in STAGES:
            if stage is SCAN or getattr(info, stage.flag):
                lists = filter(None, (stage.coverage, stage.missed))
                done = stages[stage.coverage] = expired + coverage.seconds(*lists)
                whole = pictured if stage.needs_picture else total
                amount = f"{clock(done)} of {clock(whole)}"
                self._draw(info.name, stage.coverage, done, whole, amount)
        if self._is_time_to_log(info.name):
            log.info("progress", stream=info.name, seconds=total, **stages)

    def question(self, progress: AskProgress) -> None:
        amount = f"{progress.done} of {progress.total}, {counted(progress.usage.calls, 'call')}"
        self._draw("question", progress.step, progress.done, progress.total, amount)
        if self._is_time_to_log("question"):
            log.info("question_progress", **progress.model_dump(exclude={"usage"}))

    def _draw(self, name: str, stage: str, done: float, total: float, amount: str) -> None:
        if not self._is_terminal:
            return
        with self._starting:
            self._progress = self._progress or _new_progress()
        if (name, stage) not in self._tasks:
            label = f"{sanitize(name)[:_LABEL_LENGTH]}  {stage}"
            task = self._progress.add_task(label, completed=done, total=None, amount=amount)  # type: ignore[arg-type]
            self._tasks[name, stage] = task
            self._progress.start()
        task = self._tasks[name, stage]
        self._progress.update(task, completed=done, total=total or None, amount=amount)

    def _is_time_to_log(self, name: str) -> bool:
        now = time.monotonic()
        if self._is_terminal or now - self._logged.setdefault(name, now) < _LOG_EVERY_SECONDS:
            return False
        self._logged[name] = now
        return True


def _new_progress() -> "Progress":
    from rich.console import Console  # Most commands end without drawing a bar.
    from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.fields[amount]}"),
        TimeRemainingColumn(compact=True),
        TextColumn("left"),
        console=Console(file=sys.stderr),
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=2,
        speed_estimate_period=_RATE_SECONDS,
        transient=True,
    )
