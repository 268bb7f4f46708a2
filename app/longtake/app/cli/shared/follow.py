"""Waits for the streams that a command has started, showing their progress, alerts and outcome."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from longtake.app.cli.shared.progress import ProgressBars
from longtake.app.cli.shared.reports import show_streams
from longtake.app.cli.shared.session import INTERRUPTED, CommandLibrary
from longtake.app.cli.shared.terminal import notify, show, show_json
from longtake.app.client.watches import WatchMethods
from longtake.core import ranges
from longtake.core.errors import LongtakeError, NotFound, Unavailable
from longtake.core.text.times import clock
from longtake.query.schemas.streams import StreamInfo, Streams
from longtake.query.schemas.watches import Alert

_ALERT_POLL_SECONDS = 2
# An alert may be listed a little after one that was raised later.
_ALERT_LAG = timedelta(seconds=30)
_POLL_SECONDS = 0.4
_MOST_NAMED = 5
_RESUME = "run the same command to go on"


def alert_line(alert: Alert) -> str:
    return f"ALERT {alert.watch_name}: {alert.stream} at {clock(alert.time)}, {alert.evidence}"


class AlertPrinter:
    """Prints new alerts, whichever process raised them."""

    def __init__(self, library: WatchMethods) -> None:
        self._library = library
        self._since = datetime.now(UTC)
        self._shown: set[str] = set()
        self._next_poll = time.monotonic() + _ALERT_POLL_SECONDS

    def poll(self, streams: Collection[str], *, last: bool = False) -> None:
        if not last and time.monotonic() < self._next_poll:
            return
        self._next_poll = time.monotonic() + _ALERT_POLL_SECONDS
        try:
            recent = self._recent()
        except Unavailable as error:  # The next poll fetches what this one missed.
            if last:
                notify(f"the latest alerts could not be read: {error}")
            return
        ours = [alert for alert in reversed(recent) if alert.stream in streams]
        for alert in ours:
            if alert.id not in self._shown:
                notify(alert_line(alert))
        self._shown = {alert.id for alert in recent}
        self._since = max([self._since, *(alert.raised - _ALERT_LAG for alert in recent)])
        if last and any(alert.delivery == "pending" for alert in ours):
            notify("some alerts are not delivered yet; they are tried again while longtake runs")

    def _recent(self) -> list[Alert]:
        page = self._library.alerts()
        found = page.alerts
        while page.next and all(alert.raised >= self._since for alert in page.alerts):
            page = self._library.alerts(before=page.next)
            found += page.alerts
        return [alert for alert in found if alert.raised >= self._since]


def follow_streams(
    library: CommandLibrary,
    starts: Sequence[Callable[[], StreamInfo | None]],
    as_json: bool,
    *,
    captions: bool = True,
) -> int:
    """Run `starts`, which each start a stream or skip one, wait, and return the exit status."""
    streams: dict[str, StreamInfo] = {}
    starting, alerts = True, AlertPrinter(library)
    try:
        if estimate := library.estimate() if captions else None:
            notify(estimate.summary)
        with ProgressBars() as bars:
            for start in starts:
                if started := start():
                    streams[started.name] = started
            starting = False
            files = [info.expected_seconds for info in streams.values() if info.state != "done"]
            if estimate and files and all(files):
                notify(estimate.summary_for([*filter(None, files)]))
            while running := [name for name, info in streams.items() if info.state != "done"]:
                for name in running:
                    try:
                        streams[name] = library.poll(name)
                        bars.stream(streams[name])
                    except NotFound:
                        notify(f"{streams.pop(name).name} was removed meanwhile")
                if all(info.state != "indexing" for info in streams.values()):
                    break
                alerts.poll(streams)
                time.sleep(_POLL_SECONDS)
            alerts.poll(streams, last=True)
    except KeyboardInterrupt:
        if library.connection.is_remote:  # Others may be relying on its streams.
            notify("the service goes on with what it was given; `longtake stop` stops a stream")
            return INTERRUPTED
        # Work in this process ends with it. Another process would go on unless it was told.
        works_here = library.connection.owner
        for name in () if works_here else streams:
            with suppress(LongtakeError):  # That process has exited too, so the work has stopped.
                library.stop(name)
        if starting and library.connection.generation and not works_here:
            notify("the running longtake may go on with this source; `longtake streams` shows it")
        else:
            notify(f"stopped, and nothing is lost; {_RESUME}")
        return INTERRUPTED
    if not as_json and (known := [info.name for info in streams.values() if info.already_indexed]):
        rest = f", and {len(known) - _MOST_NAMED} more" if len(known) > _MOST_NAMED else ""
        show(f"Already indexed as {', '.join(known[:_MOST_NAMED])}{rest}.")
    (show_json if as_json else show_streams)(Streams(streams=list(streams.values())))
    return max(map(_exit_status, streams.values()), default=1)


def _exit_status(info: StreamInfo) -> int:
    """Return the command's exit status for one stream, and warn unless it is indexed in full."""
    scanned = ranges.length(ranges.union(info.coverage.searchable + info.coverage.sound_only))
    match info.state:
        case "done" if info.coverage.seconds("skipped", "failed", "gaps"):
            cause = f" ({info.problem})" if info.problem else ""
            again = "; `longtake retry` tries the rest again"
            # No retry brings back the video that VOICE needs.
            gone = info.coverage.expired[-1][1] if info.people and info.coverage.expired else 0
            can_retry = info.coverage.failed or any(a >= gone for a, _ in info.coverage.skipped)
            notify(f"{info.name} is done in part{cause}{again if can_retry else ''}")
        case "done" if info.coverage.expired and not info.seconds:
            notify(f"all of {info.name} has expired; remove it to index it again")
            return 0
        case "done" if info.problem:
            notify(f"{info.name} is done in part: {info.problem}")
        case "done" if not (info.coverage.searchable or info.speech):
            notify(f"{info.name} holds only sound, so leave out --no-speech to search it")
        case "waiting":
            notify(f"{info.name} is waiting: {info.problem}; then {_RESUME}")
            return 0 if scanned and scanned == info.seconds else 1
        case "failed" | "stopped":
            notify(f"{info.name} {info.state}: {info.problem or _RESUME}")
            return 1
    return 0 if scanned else 1
