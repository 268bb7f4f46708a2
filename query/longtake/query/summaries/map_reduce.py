"""Has the language model write of the outline's chapters, five minutes at a time."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from pydantic import Field

from longtake.core import ranges
from longtake.core.errors import AccessDenied, BadReply, LimitLearned, Unavailable
from longtake.core.models.protocols import (
    ChatModel,
    ChatRequest,
    ResponseSchema,
    SchemaT,
    UsageMeter,
)
from longtake.core.models.scheduler import interruptible_sleep, model_priority
from longtake.core.priority import Priority
from longtake.core.telemetry.logs import log
from longtake.core.text.prompts import as_data, prompt
from longtake.core.text.times import clock, clock_range
from longtake.query.outline.digests import shortened
from longtake.query.reading.reply_cache import ReplyCache
from longtake.query.reading.sampling import evenly
from longtake.query.reading.windows import Window
from longtake.query.schemas.ask import Usage
from longtake.query.schemas.streams import SceneInfo
from longtake.query.summaries import pieces
from longtake.query.summaries.drafts import Draft, extract_digest
from longtake.query.summaries.pieces import ChapterPart

_RANGES_NAMED = 3
# How many parts one call combines: 12 pieces make an hour, and 12 hours half a day.
FAN_IN = 12
_TITLE_CHARACTERS, _TEXT_CHARACTERS = 120, 1500
_MIN_TOKENS, _TOKENS_A_PART = 1536, 192
# Shorter scenes share a row, and a row's words are cut to its length, so a request is bounded.
_ROW_SECONDS = 4
_CHARACTERS_A_SECOND = {"seen": 35, "said": 30, "on_screen": 12}
_BRIEFS_A_ROW, _BRIEF_CHARACTERS, _MIN_DETAILS, _NAMES_A_ROW = 4, 160, 30, 6
_LONGEST_ROW_SECONDS = 35


class Synopsis(ResponseSchema):
    title: str = Field(min_length=1)
    text: str = Field(min_length=1)


class NumberedSynopsis(Synopsis):
    part: int


class Synopses(ResponseSchema):
    parts: list[NumberedSynopsis] = Field(min_length=1)
    overall: str = Field(min_length=1)


@dataclass(frozen=True)
class PieceSummary:
    """What the model wrote of one five-minute piece of footage."""

    parts: dict[int, Draft]
    """By the number of each part's chapter."""
    digest: Draft


# A piece with no words, or whose call failed, has no summary.
WrittenPiece = tuple[list[ChapterPart], PieceSummary | None]


class SummaryCalls:
    """Calls the language model for one summary, and records what was not written. Thread-safe."""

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

    def generate(
        self,
        request: ChatRequest,
        schema: type[SchemaT],
        what: str,
        span: ranges.Range,
        since: float,
        *,
        can_split: bool,
    ) -> SchemaT | None:
        """Return the model's cached or new reply. On failure, return None.

        `problems` then reports `what` as missing for `span`. Replies are cached at time `since`.
        If the request is too large and the caller `can_split` it, raise `LimitLearned`.
        """
        window = self._window
        cached = ReplyCache.reply(window, since, self._llm, request)
        with model_priority(Priority.ASK, self._stop):
            interruptible_sleep(0)
            if reply := cached.read(schema):
                with self._lock:
                    self._cached += 1
                return reply
            characters = len(request.instructions) + len(request.data)
            if can_split and characters > (self._llm.max_characters or characters):
                raise LimitLearned(f"{self._llm.name} cannot read so much in one call")
            if not (cause := self._outage or self._take_call()):
                try:
                    reply = self._llm.generate_json(replace(request, meter=self._meter), schema)
                except BadReply as error:
                    if can_split and isinstance(error, LimitLearned):
                        raise
                    cause = str(error)
                except (Unavailable, AccessDenied) as error:
                    # Every further call would wait through the same retries.
                    cause = self._outage = str(error)
                else:
                    cached.put(reply)
                    return reply
                log.warning("summary_call_failed", stream=window.stream.name, cause=cause)
        self.note_missing(what, span, cause)
        return None

    def note_missing(self, what: str, span: ranges.Range, cause: str) -> None:
        with self._lock:
            self._missing[what, cause].append(self._window.trim(*span))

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
            calls_without_tokens=max(0, self._calls - sum(c.input_tokens > 0 for c in calls)),
        )

    def _take_call(self) -> str | None:
        """Count a model call against the limit. Return an error message if none is left."""
        with self._lock:
            if self._calls >= self._max_calls:
                return f"summary_max_calls is {self._max_calls}; ask again to go on"
            self._calls += 1
        return None


def write_piece(calls: SummaryCalls, piece: list[ChapterPart]) -> list[WrittenPiece]:
    """Have the model write of each chapter in five minutes, or in halves until they fit a call."""
    try:
        return [(piece, _write_whole(calls, piece))]
    except LimitLearned:
        return [written for half in pieces.halves(piece) for written in write_piece(calls, half)]


def _write_whole(calls: SummaryCalls, piece: list[ChapterPart]) -> PieceSummary | None:
    if not (parts := [part for part in piece if part.has_words]):
        return None
    data = as_data(
        parts=[
            {"part": number, "rows": [_row_data(row) for row in _rows(part.scenes)]}
            for number, part in enumerate(parts, 1)
        ]
    )
    tokens = max(_MIN_TOKENS, _TOKENS_A_PART * len(parts))
    request = ChatRequest(prompt(__package__, "chapters"), data, max_tokens=tokens)
    start, end = parts[0].start, parts[-1].end
    can_split = sum(len(part.scenes) for part in piece) > 1
    reply = calls.generate(request, Synopses, "chapters", (start, end), start, can_split=can_split)
    if reply is None:
        return None
    # A model may number them out of order, twice, or past the end.
    replies = {synopsis.part: synopsis for synopsis in reversed(reply.parts)}
    written = {}
    for number, part in enumerate(parts, 1):
        if synopsis := replies.get(number):
            written[part.chapter] = _written(part.start, part.end, synopsis.title, synopsis.text)
        else:
            calls.note_missing("chapters", (part.start, part.end), "the model left it out")
    titles = "; ".join(draft.title for draft in written.values())
    return PieceSummary(written, _written(start, end, titles, reply.overall))


def join_chapter(calls: SummaryCalls, parts: list[Draft]) -> Draft | None:
    """Have the model merge the parts of a chapter into one. None on failure, or with no parts."""
    return _condense(calls, parts, "join", "chapter") if parts else None


def write_digest(calls: SummaryCalls, pool: Executor, digests: list[Draft]) -> Draft:
    """Combine five-minute digests by hour, then by half day and so on, until one is left."""
    seconds = pieces.PIECE_SECONDS
    while len(digests) > 1:
        seconds *= FAN_IN
        digests = list(pool.map(partial(_digest, calls), _on_grid(digests, seconds)))
    return digests[0]


def _rows(scenes: list[SceneInfo]) -> list[list[SceneInfo]]:
    rows: list[list[SceneInfo]] = []
    for scene in scenes:
        if rows and scene.start - rows[-1][0].start < _ROW_SECONDS > scene.end - scene.start:
            rows[-1].append(scene)
        else:
            rows.append([scene])
    return rows


def _row_data(row: list[SceneInfo]) -> dict[str, str]:
    start = row[0].start
    seconds = min(max(row[-1].end - start, _ROW_SECONDS), _LONGEST_ROW_SECONDS)
    fields = {
        "seen": _joined((scene.details for scene in row), " "),
        "said": " ".join(scene.speech for scene in row if scene.speech),
        "on_screen": _joined((line for s in row for line in (s.text or "").splitlines()), " | "),
    }
    cut = {
        k: shortened(text, round(seconds * _CHARACTERS_A_SECOND[k])) for k, text in fields.items()
    }
    # A shot of one second may hold the event that matters, so its brief line stays whole.
    briefs = evenly([*dict.fromkeys(s.caption for s in row if s.caption)], _BRIEFS_A_ROW)
    seen = " ".join(shortened(brief, _BRIEF_CHARACTERS) for brief in briefs)
    room = round(seconds * _CHARACTERS_A_SECOND["seen"]) - len(seen)
    cut["seen"] = f"{seen} {shortened(cut['seen'], room) if room > _MIN_DETAILS else ''}".strip()
    names = [*dict.fromkeys(entity.name for scene in row for entity in scene.entities)]
    cut["present"] = ", ".join(names[:_NAMES_A_ROW])
    return {"at": clock(start)} | {name: text for name, text in cut.items() if text}


def _joined(texts: Iterable[str | None], between: str) -> str:
    return between.join(dict.fromkeys(filter(None, texts)))


def _on_grid(drafts: list[Draft], seconds: float) -> list[list[Draft]]:
    return [list(group) for _, group in groupby(drafts, lambda draft: draft.start // seconds)]


def _digest(calls: SummaryCalls, parts: list[Draft]) -> Draft:
    if len(described := [part for part in parts if part.text]) < 2:
        return (described or parts)[0]
    return _condense(calls, described, "digest", "digest") or extract_digest(described)


def _condense(calls: SummaryCalls, parts: Sequence[Draft], step: str, what: str) -> Draft | None:
    """Have the model make one draft of several. Too many for a call are condensed by halves."""
    if not parts[1:]:
        return parts[0]
    quoted = [
        {"from": clock(part.start), "to": clock(part.end), "title": part.title, "text": part.text}
        for part in parts
    ]
    request = ChatRequest(prompt(__package__, step), as_data(parts=quoted))
    start, end = parts[0].start, parts[-1].end
    try:
        reply = calls.generate(
            request, Synopsis, what, (start, end), start, can_split=len(parts) > 2
        )
    except LimitLearned:
        middle = len(parts) // 2
        first, second = (_condense(calls, h, step, what) for h in (parts[:middle], parts[middle:]))
        return _condense(calls, [first, second], step, what) if first and second else None
    return _written(start, end, reply.title, reply.text) if reply else None


def _written(start: float, end: float, title: str, text: str) -> Draft:
    title, text = shortened(title, _TITLE_CHARACTERS), shortened(text, _TEXT_CHARACTERS)
    return Draft(start, end, title, text, "written")


def _listed(spans: ranges.Ranges) -> str:
    named = ", ".join(clock_range(*span) for span in spans[:_RANGES_NAMED])
    return f"{named} and {len(spans) - _RANGES_NAMED} more" if spans[_RANGES_NAMED:] else named
