"""Caches models' replies and the outline in the archive, so that asking again costs nothing.

An entry is stored among its stream's results, under the time of its earliest footage. So every
replica finds it, and it is deleted with that footage.
"""

from dataclasses import dataclass
from hashlib import sha256
from typing import Self, TypeVar

from pydantic import BaseModel

from longtake.core.errors import Unavailable
from longtake.core.models.protocols import ChatModel, ChatRequest
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.keys import query_cache_prefix, time_path
from longtake.core.telemetry.logs import log
from longtake.query.reading.windows import Window

R = TypeVar("R", bound=BaseModel)


@dataclass(frozen=True)
class ReplyCache:
    """One cached result in the archive, keyed by a hash of what was asked for."""

    archive: Archive
    stream: str
    key: str

    @classmethod
    def at(cls, window: Window, time: float, *content: str | bytes) -> Self:
        return cls.in_stream(window.archive, window.stream.id, time, *content)

    @classmethod
    def in_stream(cls, archive: Archive, stream: str, time: float, *content: str | bytes) -> Self:
        digest = sha256()
        for part in content:
            digest.update(sha256(part if isinstance(part, bytes) else part.encode()).digest())
        name = f"{time_path(time)}-{digest.hexdigest()[:32]}"
        return cls(archive, stream, f"{query_cache_prefix(stream)}/{name}")

    @classmethod
    def reply(
        cls, window: Window, time: float, chat: ChatModel, request: ChatRequest, *more: str
    ) -> Self:
        """Return the entry for this model's reply to exactly this request."""
        words = (chat.name, request.instructions, request.data, *request.labels)
        return cls.at(window, time, *words, *request.pictures, *more)

    def read(self, kind: type[R]) -> R | None:
        return self.archive.read_result(self.key, kind)

    def get(self) -> bytes | None:
        return self.archive.get(self.key)

    def put(self, content: bytes | BaseModel) -> None:
        try:
            self.archive.check_room()
            self.archive.replace(self.key, content)
            if Catalog(self.archive).is_removed(self.stream):
                self.archive.delete_under(query_cache_prefix(self.stream))
        except Unavailable as error:
            # The reply can be made again, so a full disk must not fail the request.
            log.warning("reply_not_kept", cause=str(error))
