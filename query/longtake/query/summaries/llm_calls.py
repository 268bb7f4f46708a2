"""One summary's calls to the language model: kept in the archive, limited, and accounted for."""

import threading
from collections import defaultdict
from dataclasses import replace

from longtake.core import ranges
from longtake.core.errors import AccessDenied, BadReply, Unavailable
from longtake.core.models.protocols import ChatModel, ChatRequest, SchemaT, UsageMeter
from longtake.core.models.scheduler import interruptible_sleep, model_priority
from longtake.core.priority import Priority
from longtake.core.telemetry.logs import get_logger
from longtake.core.text.times import clock_range
from longtake.query.reading.reply_cache import ReplyCache
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import Usage

_RANGES_NAMED = 3

log = get_logger()


class SummaryCalls:
    """May be asked from several threads."""

    def __init__(
        self, llm: ChatModel, window: Window, max_calls: int, stop: threading.Event
    ) -> None:
        self._llm = llm
        self._window = window
        self._max_calls = max_calls
        self._stop = stop
        self._meter = UsageMeter()
        self._lock = threading.Lock()
        self._calls = self._cached = 0
        self._outage: str | None = None
        self._missing: dict[tuple[str, str], list[ranges.Range]] = defaultdict(list)

    def fill(
        self, request: ChatRequest, form: type[SchemaT], what: str, span: ranges.Range, since: float
    ) -> SchemaT | None:
        """Return None, and note why, if there is no reply. `since` is its earliest footage."""
        window = self._window
        kept = ReplyCache.reply(window.archive, window.stream.id, since, self._llm, request)
        with model_priority(Priority.ASK, self._stop):
            interruptible_sleep(0)
            if reply := kept.read(form):
                with self._lock:
                    self._cached += 1
                return reply
            if not (cause := self._outage or self._take_call()):
                try:
                    reply = self._llm.generate_json(replace(request, meter=self._meter), form)
                except BadReply as error:
                    cause = str(error)
                except (Unavailable, AccessDenied) as error:
                    # Every further call would wait through the same retries.
                    cause = self._outage = str(error)
                else:
                    kept.put(reply)
                    return reply
                log.warning("summary_call_failed", stream=window.stream.name, cause=cause)
        with self._lock:
            self._missing[what, cause].append(window.trim(*span))
        return None

    def problems(self) -> list[str]:
        missing = sorted((ranges.union(spans), *key) for key, spans in self._missing.items())
        return [
            f"no {what} written for {_listed(spans)}: {cause}" for spans, what, cause in missing
        ]

    def usage(self) -> Usage:
        calls = self._meter.calls
        return Usage(
            calls=self._calls,
            frames=0,
            input_tokens=sum(call.input_tokens for call in calls),
            output_tokens=sum(call.output_tokens for call in calls),
            cached=self._cached,
        )

    def _take_call(self) -> str | None:
        """Return the reason if there is none left."""
        with self._lock:
            if self._calls >= self._max_calls:
                return f"summary_max_calls is {self._max_calls}; ask again to go on"
            self._calls += 1
        return None


def _listed(spans: ranges.Ranges) -> str:
    named = ", ".join(clock_range(*span) for span in spans[:_RANGES_NAMED])
    return f"{named} and {len(spans) - _RANGES_NAMED} more" if spans[_RANGES_NAMED:] else named
