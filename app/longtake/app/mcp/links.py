"""The `play_link` tool: the address at which the page plays a moment. It holds no secret."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import quote

from longtake.app.mcp.offered import OfferedStreams, recorded_until, seconds_into
from longtake.app.resources.home import DEFAULT_HOST, DEFAULT_PORT, Home
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError
from longtake.core.text.times import clock
from longtake.query.schemas.base import Time
from longtake.query.schemas.streams import StreamInfo


@dataclass(frozen=True)
class LinkTool:
    offered: OfferedStreams
    settings: Settings
    serve_command: Sequence[str]
    """What starts `serve` on this library."""

    def play_link(self, stream: str, time: Time) -> str:
        """Make a link for the user, which plays a stream from a time in their browser."""
        with self.offered.library() as library:
            info = library.stream(self.offered.one(stream))
            seconds = seconds_into(library, info, time)
            _check_playable(info, seconds)
            page, advice = self._page()
        return f"{page}/#/streams/{quote(info.name, safe='')}?t={seconds:.3f}\n{advice}"

    def _page(self) -> tuple[str, str]:
        """Return the page's address, and what the user must do before a link to it plays."""
        if self.settings.url:
            return (
                self.settings.url,
                "If the page asks the user for a token, a read-only one will do.",
            )
        if self.settings.kafka_brokers:
            raise InputError("the cluster's page is not known; the user can set LONGTAKE_URL")
        if served := Home(self.settings.home).page():
            return (
                served,
                "If it asks the user to sign in, `longtake serve` printed a link for that.",
            )
        return f"http://{DEFAULT_HOST}:{DEFAULT_PORT}", (
            "The page is not running. For this link to play, the user must first run the command "
            "below, leave it running, and open the sign-in link that it prints. These tools go on "
            f"working meanwhile.\n{shlex.join(self.serve_command)}"
        )


def _check_playable(stream: StreamInfo, seconds: float) -> None:
    if seconds >= (last := recorded_until(stream)):
        raise InputError(f"that time has no footage; the stream ends at {clock(last)}")
    for _, kept_from in stream.coverage.expired:
        if seconds < kept_from:
            raise InputError(f"the video before {clock(kept_from)} has expired")
