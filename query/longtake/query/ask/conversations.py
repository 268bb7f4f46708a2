"""Stores each answer under an id, so that a later question can follow it up.

An answer is kept with the cached replies of the first stream that it cites, and so is deleted with
that footage. The words of one that cites several streams are not kept, as they would outlive some.
"""

import re
import secrets
from collections.abc import Iterator, Sequence

from longtake.core.errors import InputError, NotFound
from longtake.core.schema.base import Record
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.query.ask.context.context import EarlierAnswer
from longtake.query.ask.context.findings import Segment
from longtake.query.reading.reply_cache import ReplyCache
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import Answer, AskRequest
from longtake.query.schemas.base import Scope

MAX_EARLIER = 6
_MAX_PLACES = 12
_STREAM_DIGITS = 6
# The start of a stream's id, a second in that stream, and a part that cannot be guessed.
_ID = re.compile(rf"([0-9a-f]{{{_STREAM_DIGITS}}})-([0-9a-f]{{1,9}})-[0-9a-f]{{12}}")


class StoredAnswer(Record):
    after: str | None
    scope: Scope
    question: str
    answer: str | None
    places: list[tuple[str, float, float]]
    """The stream id, start and end of each piece of evidence."""
    known_by: dict[str, float]
    """By stream id, the time up to which the answer could draw on footage."""


def keep_answer(request: AskRequest, answer: Answer, windows: Sequence[Window]) -> str | None:
    """Store an answer, and return its id. An empty library has nowhere to keep one."""
    if not windows:
        return None
    by_name = {window.stream.name: window for window in windows}
    places = [(by_name[e.stream].stream.id, e.start, e.end) for e in answer.evidence]
    home = by_name[answer.evidence[0].stream] if places else windows[0]
    here = [start for stream, start, _ in places if stream == home.stream.id]
    second = int(min(here, default=home.newest))
    name = f"{home.stream.id[:_STREAM_DIGITS]}-{second:x}-{secrets.token_hex(6)}"
    stored = StoredAnswer(
        after=request.after,
        scope=Scope(**request.model_dump(include=set(Scope.model_fields))),
        question=request.question,
        answer=answer.answer if len(here) == len(places) else None,
        places=places,
        known_by={w.stream.id: min(w.known_by, w.newest) for w in windows},
    )
    ReplyCache.in_stream(home.archive, home.stream.id, second, name).put(stored)
    return name


def read_conversation(archive: Archive, latest: str) -> list[StoredAnswer]:
    """Return an answer and those that it followed, oldest first, as far back as they are kept."""
    if not _ID.fullmatch(latest := latest.strip().lower()):
        raise InputError(f"{latest[:40]!r} is not an answer's id; `ask` gives one with each answer")
    streams = [stream.id for stream in Catalog(archive).streams()]
    found = list(_going_back(archive, streams, latest))
    if not found:
        raise NotFound("that answer is not kept here, or went with its footage; ask afresh")
    return found[::-1]


def with_earlier_scope(request: AskRequest, earlier: StoredAnswer) -> AskRequest:
    """Give a follow-up the streams and times of the question before, where it names none."""
    scope = earlier.scope
    kept = {"streams": scope.streams} if not request.streams else {}
    if request.since is None and request.until is None:
        kept |= scope.model_dump(include={"since", "until"})
    return request.model_copy(
        update=kept | ({} if request.as_of is not None else {"as_of": scope.as_of})
    )


def as_known_in(stored: StoredAnswer, windows: Sequence[Window]) -> EarlierAnswer:
    """Return an earlier answer, less whatever may come from outside these windows."""
    by_id = {window.stream.id: window for window in windows}
    if any(window.known_by < stored.known_by.get(window.stream.id, 0) for window in windows):
        return EarlierAnswer(stored.question, None, [])
    inside = [
        Segment.between(window, start, end)
        for stream, start, end in stored.places
        if (window := by_id.get(stream)) and window.trim(start, end) == (start, end)
    ]
    is_all_inside = len(inside) == len(stored.places)
    return EarlierAnswer(
        stored.question, stored.answer if is_all_inside else None, inside[:_MAX_PLACES]
    )


def _going_back(archive: Archive, streams: list[str], name: str | None) -> Iterator[StoredAnswer]:
    for _ in range(MAX_EARLIER):
        if not (name and (parts := _ID.fullmatch(name.strip().lower()))):
            return
        caches = (
            ReplyCache.in_stream(archive, stream, int(parts[2], 16), parts[0])
            for stream in streams
            if stream.startswith(parts[1])
        )
        stored = next(filter(None, (cache.read(StoredAnswer) for cache in caches)), None)
        if stored is None:
            return
        yield stored
        name = stored.after
