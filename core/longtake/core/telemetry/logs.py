"""Logs to stderr: as text on a terminal, and as JSON elsewhere. Libraries' logs get the same form.

structlog takes a tenth of a second to import, and most commands log nothing. So it is imported only
when the first line is logged.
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
# Kafka's client logs ten times a second that a broker is down.
_LIBRARY_REPEAT_SECONDS = 10


class _StderrHandler(logging.Handler):
    """Writes each line to the current `sys.stderr`, which a progress bar may have replaced."""

    def __init__(self) -> None:
        super().__init__()
        self._is_terminal = sys.stderr.isatty()
        self._last_logged: dict[tuple[str, int], float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if not record.name.startswith("longtake"):
            place, now = (record.pathname, record.lineno), time.monotonic()
            if now < self._last_logged.get(place, -1e9) + _LIBRARY_REPEAT_SECONDS:
                return
            self._last_logged[place] = now
        with suppress(OSError):  # A closed pipe leaves nowhere to report it, and work must go on.
            sys.stderr.write(f"{self._formatter.format(record)}\n")

    def configure_structlog(self) -> None:
        import structlog

        structlog.configure(
            processors=[
                structlog.stdlib.filter_by_level,
                *self._shared_processors(),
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
            foreign_pre_chain=[_as_library_event, *self._shared_processors()], processor=renderer
        )

    def _shared_processors(self) -> "list[Processor]":
        import structlog

        time_format = "%H:%M:%S" if self._is_terminal else "iso"
        return [
            structlog.contextvars.merge_contextvars,
            structlog.stdlib.add_log_level,
            structlog.processors.TimeStamper(fmt=time_format, utc=not self._is_terminal),
            structlog.processors.format_exc_info,
        ]


class _LazyLogger:
    """A proxy that creates its logger, and so imports structlog, on first use."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, method: str) -> Any:
        return getattr(_structlog_logger(self._name), method)


log = cast("BoundLogger", _LazyLogger("longtake"))
"""The project's logger. It writes through `logging`, so a host program decides where logs go."""
trail = cast("BoundLogger", _LazyLogger(_TRAIL))
"""The logger for each clip's and job's progress. It is off until `configure_logs` sets it."""


def configure_logs(level: str, *, trail: bool = False) -> None:
    """Set up the process's logging. With `trail`, level `info` also logs each clip and job."""
    handler = _StderrHandler()
    # Other libraries stay at warning even when ours is debug: theirs can print request headers.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("longtake").setLevel(level.upper())
    logging.getLogger(_TRAIL).setLevel(logging.NOTSET if trail or level == "debug" else "WARNING")
    threading.excepthook = lambda death: log.error("thread_died", exc_info=death.exc_value)
    if "structlog" in sys.modules:  # Otherwise the first log call does this.
        handler.configure_structlog()


def milliseconds_since(started: float) -> int:
    return round((time.monotonic() - started) * 1000)


@cache
def _structlog_logger(name: str) -> Any:
    import structlog

    for handler in logging.root.handlers:
        if isinstance(handler, _StderrHandler) and not structlog.is_configured():
            handler.configure_structlog()

    def as_configured(logger: object, method: str, line: Any) -> Any:
        for processor in structlog.get_config()["processors"]:
            line = processor(logger, method, line)
        return line

    # Format tracebacks first: structlog's default would print local variables, including keys.
    steps: list[Processor] = [structlog.processors.format_exc_info, as_configured]
    return structlog.wrap_logger(logging.getLogger(name), steps)


def _as_library_event(_: object, __: str, line: "EventDict") -> "EventDict":
    line.update(event="library_log", logger=line["_record"].name, message=line["event"])
    return line


logging.getLogger(_TRAIL).setLevel(logging.WARNING)
