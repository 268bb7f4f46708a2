"""Alerts, as a running command shows them."""

import time
from collections.abc import Collection
from datetime import UTC, datetime, timedelta

from longtake.app.cli.shared.terminal import tell
from longtake.app.client.watches import Watching
from longtake.core.errors import Unavailable
from longtake.core.text.times import clock
from longtake.query.schemas.watches import Alert

_ALERT_POLL_SECONDS = 2
# An alert may be listed a little after one that was raised later.
_ALERT_LAG = timedelta(seconds=30)


def alert_line(alert: Alert) -> str:
    return f"ALERT {alert.watch_name}: {alert.stream} at {clock(alert.time)}, {alert.evidence}"


class AlertTail:
    """Tells of new alerts, whichever process raised them."""

    def __init__(self, library: Watching) -> None:
        self._library = library
        self._since = datetime.now(UTC)
        self._told: set[str] = set()
        self._next_look = time.monotonic() + _ALERT_POLL_SECONDS

    def look(self, streams: Collection[str], *, last: bool = False) -> None:
        if not last and time.monotonic() < self._next_look:
            return
        self._next_look = time.monotonic() + _ALERT_POLL_SECONDS
        try:
            recent = self._recent()
        except Unavailable as error:  # The next look makes up for it.
            if last:
                tell(f"the latest alerts could not be read: {error}")
            return
        ours = [each for each in reversed(recent) if each.stream in streams]
        for alert in (each for each in ours if each.id not in self._told):
            tell(alert_line(alert))
        self._told = {each.id for each in recent}
        self._since = max([self._since, *(each.raised - _ALERT_LAG for each in recent)])
        if last and any(each.delivery == "pending" for each in ours):
            tell("some alerts are not delivered yet; they are tried again while longtake runs")

    def _recent(self) -> list[Alert]:
        page = self._library.alerts()
        found = page.alerts
        while page.next and all(each.raised >= self._since for each in page.alerts):
            page = self._library.alerts(before=page.next)
            found += page.alerts
        return [each for each in found if each.raised >= self._since]
