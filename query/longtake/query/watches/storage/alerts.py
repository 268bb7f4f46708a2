"""Stores alerts, and pages through them newest first.

Each alert is stored with its stream. Empty objects, named by the time raised, index all alerts.
They are in folders named by that time's first digits, so a page lists only the newest few folders.
"""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import NamedTuple
from urllib.parse import quote

from longtake.core.errors import InputError
from longtake.core.parallel import parallel_map
from longtake.core.schema.base import time_key
from longtake.core.schema.streams import ListedAlert
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog, current_name
from longtake.core.storage.keys import alerts_prefix, time_path
from longtake.query.schemas.watches import Alert, Alerts, Delivery

_EPOCH = datetime.fromtimestamp(0, UTC)
_PLACE = re.compile(r"[0-9]{16}-[0-9a-f]{32}-[0-9]{12}-[0-9a-f]{12}")
_MOST_FOLDERS_AT_ONCE = 16


class _StoredAlert(ListedAlert):
    alert: Alert


class AlertKey(NamedTuple):
    """An alert's identity. One event gets the same key, whichever process finds it."""

    stream: str
    millisecond: str
    watch: str

    @classmethod
    def of(cls, stream: str, alert: Alert) -> "AlertKey":
        return cls(stream, time_key(alert.time), alert.watch)

    @classmethod
    def parse(cls, key: str) -> "AlertKey":
        return cls(*re.split("[-/]", key)[-3:])

    def __str__(self) -> str:
        return "-".join(self)

    @property
    def record(self) -> str:
        time = int(self.millisecond) / 1000
        return f"{alerts_prefix(self.stream)}/{time_path(time)}-{self.watch}.json"


class AlertLog:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive

    def add(self, key: AlertKey, alert: Alert) -> tuple[Alert, bool]:
        """Store an alert unless its key exists. Return the stored alert, and whether it is new."""
        place = f"{(alert.raised - _EPOCH) // timedelta(microseconds=1):016d}-{key}"
        listings = [_listing(feed, place) for feed in ("all", alert.watch)]
        stored = ours = _StoredAlert(alert=alert, listings=listings)
        if not self._archive.create(key.record, ours):
            stored = self._archive.read_result(key.record, _StoredAlert) or ours
            self._archive.create(key.record, stored)  # Write it again if it was unreadable.
        # List an existing alert too, since its writer may have died before listing it.
        for listing in stored.listings:
            self._archive.create(listing, b"")
        self._undo_if_removed(key, stored)
        return stored.alert, stored == ours

    def get(self, key: AlertKey) -> Alert | None:
        stored = self._archive.read_result(key.record, _StoredAlert)
        if stored is None:
            return None
        alert = stored.alert
        # An older version may have named its stream after a secret in its URL, so hide that name.
        if (name := current_name(self._archive, alert.stream)) == alert.stream:
            return alert
        picture = alert.picture and f"/v1/streams/{quote(name, safe='')}/frame?time={alert.time}"
        return alert.model_copy(update={"stream": name, "picture": picture})

    def set_delivery(self, key: AlertKey, delivery: Delivery) -> None:
        if stored := self._archive.read_result(key.record, _StoredAlert):
            alert = stored.alert.model_copy(update={"delivery": delivery})
            self._archive.replace(key.record, stored.model_copy(update={"alert": alert}))
            self._undo_if_removed(key, stored)

    def page(self, watch: str | None, before: str | None, limit: int) -> Alerts:
        if before is not None and not _PLACE.fullmatch(before):
            raise InputError("bad before: it must be the `next` of an earlier page")
        places = list(islice(self._newest_first(watch or "all", before), limit + 1))
        alerts = parallel_map(lambda place: self.get(AlertKey.parse(place)), places[:limit])
        return Alerts(
            alerts=list(filter(None, alerts)), next=places[limit - 1] if places[limit:] else None
        )

    def _newest_first(self, feed: str, before: str | None) -> Iterator[str]:
        archive, root, latest = self._archive, f"alerts/{feed}", before or ":"
        at_once = 1
        for top in sorted((name for name in archive.folders(root) if name <= latest), reverse=True):
            inner = (name for name in archive.folders(f"{root}/{top}") if top + name <= latest)
            folders = (f"{root}/{top}/{name}" for name in sorted(inner, reverse=True))
            # Where alerts are sparse, a page takes many folders.
            while some := list(islice(folders, at_once)):
                keys = parallel_map(lambda folder: list(archive.keys(folder)), some)
                places = ("".join(key.split("/")[2:]) for listed in keys for key in listed)
                older = (place for place in places if place < latest and _PLACE.fullmatch(place))
                yield from sorted(older, reverse=True)
                at_once = min(2 * at_once, _MOST_FOLDERS_AT_ONCE)

    def _undo_if_removed(self, key: AlertKey, stored: _StoredAlert) -> None:
        if Catalog(self._archive).is_removed(key.stream):
            for path in (*stored.listings, key.record):
                self._archive.delete_with_folders(path)


def _listing(feed: str, place: str) -> str:
    """Return an alert's key in the time index. Outer folders span 12 days, inner 17 minutes."""
    return f"alerts/{feed}/{place[:4]}/{place[4:7]}/{place[7:]}"
