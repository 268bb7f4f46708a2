"""Makes a window's summary: written by the language model if it is able, and else extracted."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain

from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import interruptible_sleep, model_priority
from longtake.core.parallel import parallel_map
from longtake.core.priority import Priority
from longtake.query.reading.windows import Window
from longtake.query.schemas.summaries import Chapter, Summary
from longtake.query.summaries import pieces
from longtake.query.summaries.drafts import Draft
from longtake.query.summaries.extractive import extract_chapters, extract_digest
from longtake.query.summaries.llm_calls import SummaryCalls
from longtake.query.summaries.map_reduce import (
    FAN_IN,
    PieceSummary,
    join_chapter,
    write_digest,
    write_piece,
)
from longtake.query.summaries.pieces import SceneContent, SummaryPiece, pieces_of, scene_contents

# Pieces read ahead of the oldest unanswered one, for each call at once.
_READ_AHEAD = 4


@dataclass(frozen=True)
class Summariser:
    index: Index
    models: Models
    window: Window

    def summary(self, max_calls: int, stop: threading.Event) -> Summary:
        llm = self.models.llm
        replies = SummaryCalls(llm, self.window, max_calls, stop)
        with model_priority(Priority.ASK, stop):
            if llm.ability == "full":
                with ThreadPoolExecutor(llm.concurrency, "summary") as pool:
                    chapters, digest = self._written(replies, pool)
            else:
                chapters = extract_chapters(map(self._material, self._pieces()))
                digest = extract_digest(chapters) if chapters else None
        return Summary(
            digest=digest.text if digest else "",
            method=digest.method if digest else "extracted",
            chapters=parallel_map(self._chapter, chapters),
            problems=replies.problems(),
            coverage=self.window.coverage(),
            usage=replies.usage(),
        )

    def _written(self, replies: SummaryCalls, pool: Executor) -> tuple[list[Draft], Draft | None]:
        runs: list[list[Draft]] = []
        digests: list[Draft] = []
        for mapped in self._mapped(replies, pool):
            first, *others = mapped.chapters
            if mapped.continues and _may_join(runs[-1], first):
                runs[-1].append(first)
            else:
                runs.append([first])
            runs += ([each] for each in others)
            digests.append(mapped.digest)
        chapters = list(chain.from_iterable(pool.map(partial(join_chapter, replies), runs)))
        return chapters, write_digest(replies, pool, digests) if digests else None

    def _mapped(self, replies: SummaryCalls, pool: Executor) -> Iterator[PieceSummary]:
        def one(before: SummaryPiece | None, piece: SummaryPiece) -> PieceSummary:
            if mapped := write_piece(replies, before, piece):
                return mapped
            chapters = extract_chapters([self._material(piece)])
            return PieceSummary(chapters, extract_digest(chapters))

        running: deque[Future[PieceSummary]] = deque()
        before = None
        for piece in self._pieces():
            running.append(pool.submit(one, before, piece))
            before = piece
            if len(running) > _READ_AHEAD * self.models.llm.concurrency:
                yield running.popleft().result()
        yield from (each.result() for each in running)

    def _pieces(self) -> Iterator[SummaryPiece]:
        for piece in pieces_of(self.index, self.window):
            interruptible_sleep(0)  # Raises if the summary has been cancelled.
            yield piece

    def _material(self, piece: SummaryPiece) -> list[SceneContent]:
        return scene_contents(self.index, self.window, piece, self.models.text.name)

    def _chapter(self, draft: Draft) -> Chapter:
        start, end = self.window.trim(draft.start, draft.end)
        return Chapter(
            start=start,
            end=end,
            wall_clock=self.window.wall_clock(start),
            title=draft.title,
            text=draft.text,
            method=draft.method,
        )


def _may_join(run: list[Draft], following: Draft) -> bool:
    """A chapter ends with its hour, which bounds the call that joins it."""
    hour = pieces.PIECE_SECONDS * FAN_IN
    return run[-1].method == "written" and run[0].start // hour == following.start // hour
