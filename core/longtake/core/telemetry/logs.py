"""Logs on stderr: readable on a terminal, and JSON elsewhere. Libraries' logs get the same form.

structlog takes a tenth of a second to import, and most commands log nothing. So it is imported
for the first line.
"""

import logging
import sys
import threading
import time
from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger
    from structlog.typing import EventDict, Processor

_TRAIL = "longtake.trail"
# Kafka's client says ten times a second that a broker is down.
_LIBRARY_REPEAT_SECONDS = 10


class _CurrentStderr(logging.Handler):
    """Looks stderr up for each line, since a progress bar stands in for it while it is drawn."""

    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = sys.stderr.isatty()
        self._last_said: dict[tuple[str, int], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith("longtake"):
            place, now = (record.pathname, record.lineno), time.monotonic()
            if now < self._last_said.get(place, -1e9) + _LIBRARY_REPEAT_SECONDS:
                return
            self._last_said[place] = now
        with suppress(OSError):  # A closed pipe leaves nowhere to report it, and work must go on.
            sys.stderr.write(f"{self._formatter.format(record)}\n")

    def take_structlogs_lines(self) -> None:
        import structlog

        structlog.configure(
            processors=[
                structlog.stdlib.filter_by_level,
                *self._common_steps(),
                structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
            ],
            logger_factory=structlog.stdlib.LoggerFactory(),
        )

    @cached_property
    def _formatter(self) -> logging.Formatter:
        import structlog

        renderer = (
            structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
            if self._is_terminal
            else structlog.processors.JSONRenderer()
        )
        return structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[_as_library_event, *self._common_steps()], processor=renderer
        )

    def _common_steps(self) -> "list[Processor]":
        import structlog

        time_format = "%H:%M:%S" if self._is_terminal else "iso"
        return [
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper(fmt=time_format, utc=not self._is_terminal),
            structlog.processors.format_exc_info,
        ]


class _Deferred:
    """Stands in for a logger, which is made when it is first used."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, method: str) -> Any:
        return getattr(_wrapped(self._name), method)


def configure_logs(level: str, *, trail: bool = False) -> None:
    """`trail` logs a line for each clip and job, as `debug` does."""
    handler = _CurrentStderr()
    # Other libraries stay at warning even when ours is debug: theirs can print request headers.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("longtake").setLevel(level.upper())
    logging.getLogger(_TRAIL).setLevel(logging.NOTSET if trail or level == "debug" else "WARNING")
    threading.excepthook = _log_thread_death
    if "structlog" in sys.modules:  # Otherwise the first line sees to it.
        handler.take_structlogs_lines()


def get_logger() -> "BoundLogger":
    """Return a logger that writes through `logging`, so a host program decides where it goes."""
    return cast("BoundLogger", _Deferred("longtake"))


def get_trail() -> "BoundLogger":
    """Return the logger for the lines that follow each clip through the stages."""
    return cast("BoundLogger", _Deferred(_TRAIL))


def milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)


@cache
def _wrapped(name: str) -> Any:
    import structlog

    for handler in logging.root.handlers:
        if isinstance(handler, _CurrentStderr) and not structlog.is_configured():
            handler.take_structlogs_lines()

    def as_configured(logger: object, method: str, line: Any) -> Any:
        for processor in structlog.get_config()["processors"]:
            line = processor(logger, method, line)
        return line

    # A traceback is made text first. structlog's default would add its variables, keys and all.
    steps: list[Processor] = [structlog.processors.format_exc_info, as_configured]
    return structlog.wrap_logger(logging.getLogger(name), steps)


def _as_library_event(_: object, __: str, line: "EventDict") -> "EventDict":
    line.update(event="library_log", logger=line["_record"].name, message=line["event"])
    return line


def _log_thread_death(death: threading.ExceptHookArgs) -> None:
    get_logger().error("thread_died", exc_info=death.exc_value)


logging.getLogger(_TRAIL).setLevel(logging.WARNING)
