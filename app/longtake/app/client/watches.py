"""`Library`'s methods for watches and their alerts."""

from collections.abc import Sequence
from urllib.parse import quote

from longtake.app.client.base import (
    ClientBase,
    PathName,
    Time,
    build_request,
    image_bytes,
    names_of,
    scope_of,
)
from longtake.core.errors import NotFound
from longtake.core.text.stream_names import is_printable
from longtake.query.schemas.watches import (
    DEFAULT_ALERTS,
    MAX_ALERTS,
    Alerts,
    AlertsRequest,
    NewWatch,
    Watches,
    WatchKind,
    WatchRequest,
    WatchTest,
    WatchTestRequest,
)


class WatchMethods(ClientBase):
    def add_watch(
        self,
        kind: WatchKind,
        text: str | None = None,
        *,
        image: PathName | bytes | None = None,
        name: str | None = None,
        streams: str | Sequence[str] = (),
        webhook: str | None = None,
    ) -> NewWatch:
        """Add a watch on new footage. The webhook's `secret` is returned only by this call."""
        request = build_request(
            WatchRequest,
            kind=kind,
            text=text,
            image=image_bytes(image),
            name=name,
            streams=names_of(streams),
            webhook=webhook,
        )
        return self._call(NewWatch, "POST", "/watches", request)

    def watches(self) -> Watches:
        return self._call(Watches, "GET", "/watches")

    def remove_watch(self, watch: str) -> None:
        """Remove a watch, given its id or name. Its alerts stay."""
        if "/" in watch or not (is_printable(watch) and watch.strip(". ")):
            raise NotFound(
                f"no watch can be named {watch[:60]!r}; `longtake watch list` lists them"
            )
        self._connection.call("DELETE", f"/watches/{quote(watch, safe='')}")

    def test_watch(
        self,
        kind: WatchKind | None = None,
        text: str | None = None,
        *,
        image: PathName | bytes | None = None,
        watch: str | None = None,
        streams: str | Sequence[str] = (),
        since: Time = None,
        until: Time = None,
        as_of: Time = None,
        limit: int = MAX_ALERTS,
    ) -> WatchTest:
        """Return the alerts that a new or stored watch would raise on past footage. Send none."""
        request = build_request(
            WatchTestRequest,
            kind=kind,
            text=text,
            image=image_bytes(image),
            watch=watch,
            limit=limit,
            **scope_of(streams, since, until, as_of),
        )
        return self._call(WatchTest, "POST", "/watches/test", request)

    def alerts(
        self, watch: str | None = None, *, before: str | None = None, limit: int = DEFAULT_ALERTS
    ) -> Alerts:
        """Return a page of the newest alerts. For older ones, pass its `next` as `before`."""
        request = build_request(AlertsRequest, watch=watch, before=before, limit=limit)
        return self._call(Alerts, "GET", "/alerts", **request.model_dump())
