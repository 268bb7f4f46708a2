"""The entry point of `summary`: an able model writes it, or else it quotes captions and speech."""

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
from longtake.query.summaries.map_reduce import (
    FAN_IN,
    PieceSummary,
    SummaryCalls,
    join_chapter,
    write_digest,
    write_piece,
)
from longtake.query.summaries.pieces import SceneContent, SummaryPiece, pieces_of, scene_contents

# How many pieces are read ahead of the oldest unanswered one, for each concurrent call.
_READ_AHEAD = 4


@dataclass(frozen=True)
class Summariser:
    index: Index
    models: Models
    window: Window

    def summary(self, max_calls: int, stop: threading.Event) -> Summary:
        llm = self.models.llm
        calls = SummaryCalls(llm, self.window, max_calls, stop)
        with model_priority(Priority.ASK, stop):
            if llm.ability == "full":
                with ThreadPoolExecutor(llm.concurrency, "summary") as pool:
                    chapters, digest = self._write(calls, pool)
            else:
                chapters = extract_chapters(map(self._contents, self._pieces()))
                digest = extract_digest(chapters) if chapters else None
        return Summary(
            digest=digest.text if digest else "",
            method=digest.method if digest else "extracted",
            chapters=parallel_map(self._chapter, chapters),
            problems=calls.problems(),
            coverage=self.window.coverage(),
            usage=calls.usage(),
        )

    def _write(self, calls: SummaryCalls, pool: Executor) -> tuple[list[Draft], Draft | None]:
        runs: list[list[Draft]] = []
        digests: list[Draft] = []
        for part in self._piece_summaries(calls, pool):
            first, *others = part.chapters
            if part.continues and _may_join(runs[-1], first):
                runs[-1].append(first)
            else:
                runs.append([first])
            runs += ([chapter] for chapter in others)
            digests.append(part.digest)
        chapters = list(chain.from_iterable(pool.map(partial(join_chapter, calls), runs)))
        return chapters, write_digest(calls, pool, digests) if digests else None

    def _piece_summaries(self, calls: SummaryCalls, pool: Executor) -> Iterator[PieceSummary]:
        def one(before: SummaryPiece | None, piece: SummaryPiece) -> PieceSummary:
            if part := write_piece(calls, before, piece):
                return part
            chapters = extract_chapters([self._contents(piece)])
            return PieceSummary(chapters, extract_digest(chapters))

        running: deque[Future[PieceSummary]] = deque()
        before = None
        for piece in self._pieces():
            running.append(pool.submit(one, before, piece))
            before = piece
            if len(running) > _READ_AHEAD * self.models.llm.concurrency:
                yield running.popleft().result()
        yield from (future.result() for future in running)

    def _pieces(self) -> Iterator[SummaryPiece]:
        for piece in pieces_of(self.index, self.window):
            interruptible_sleep(0)  # Raises if the summary has been cancelled.
            yield piece

    def _contents(self, piece: SummaryPiece) -> list[SceneContent]:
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
    """Say whether a chapter may join `run`: model-written and in one hour, to bound the prompt."""
    hour = pieces.PIECE_SECONDS * FAN_IN
    return run[-1].method == "written" and run[0].start // hour == following.start // hour
