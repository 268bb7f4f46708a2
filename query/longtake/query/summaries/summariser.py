"""The entry point of `summary`: the outline, with its words rewritten if there is an able model."""

import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import interruptible_sleep, model_priority
from longtake.core.parallel import parallel_map
from longtake.core.priority import Priority
from longtake.query.outline.outliner import read_outline
from longtake.query.outline.records import Extract, OutlineChapter, OutlineProgramme
from longtake.query.reading.windows import Window
from longtake.query.schemas.summaries import Chapter, Excerpt, Programme, Summary
from longtake.query.summaries.drafts import Draft, extract_chapter, extract_digest
from longtake.query.summaries.map_reduce import (
    SummaryCalls,
    WrittenPiece,
    join_chapter,
    write_digest,
    write_piece,
)
from longtake.query.summaries.pieces import pieces_of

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
            programmes = read_outline(self.index, self.models, self.window)
            chapters = [chapter for programme in programmes for chapter in programme.chapters]
            if chapters and llm.ability == "full":
                with ThreadPoolExecutor(llm.concurrency, "summary") as pool:
                    drafts, digest = self._write(chapters, calls, pool)
            else:
                drafts, digest = list(map(extract_chapter, chapters)), _extracted(chapters)
        return Summary(
            digest=digest.text if digest else "",
            method=digest.method if digest else "extracted",
            programmes=parallel_map(self._programme, programmes),
            chapters=parallel_map(self._chapter, zip(chapters, drafts, strict=True)),
            problems=calls.problems(),
            coverage=self.window.coverage(),
            usage=calls.usage(),
        )

    def _write(
        self, chapters: list[OutlineChapter], calls: SummaryCalls, pool: Executor
    ) -> tuple[list[Draft], Draft | None]:
        """Have the model write each chapter and the digest. What it does not write is extracted."""
        parts: list[list[Draft]] = [[] for _ in chapters]
        unwritten: set[int] = set()
        digests: list[Draft] = []
        for piece, written in self._written_pieces(chapters, calls, pool):
            for part in piece:
                if draft := written and written.parts.get(part.chapter):
                    parts[part.chapter].append(draft)
                elif part.has_words:
                    unwritten.add(part.chapter)
            begun = [chapters[p.chapter] for p in piece if chapters[p.chapter].start == p.start]
            if digest := written.digest if written else _extracted(begun):
                digests.append(digest)
        whole = ([] if number in unwritten else own for number, own in enumerate(parts))
        joined = pool.map(partial(join_chapter, calls), whole)
        drafts = [
            draft or extract_chapter(chapter)
            for chapter, draft in zip(chapters, joined, strict=True)
        ]
        return drafts, write_digest(calls, pool, digests) if digests else None

    def _written_pieces(
        self, chapters: list[OutlineChapter], calls: SummaryCalls, pool: Executor
    ) -> Iterator[WrittenPiece]:
        running: deque[Future[list[WrittenPiece]]] = deque()
        for piece in pieces_of(self.index, self.window, chapters):
            interruptible_sleep(0)  # Raises if the summary has been cancelled.
            running.append(pool.submit(write_piece, calls, piece))
            if len(running) > _READ_AHEAD * self.models.llm.concurrency:
                yield from running.popleft().result()
        for future in running:
            yield from future.result()

    def _programme(self, programme: OutlineProgramme) -> Programme:
        return Programme(
            start=programme.start,
            end=programme.end,
            wall_clock=self.window.wall_clock(programme.start),
            kind=programme.kind,
            title=programme.title,
        )

    def _chapter(self, drafted: tuple[OutlineChapter, Draft]) -> Chapter:
        chapter, draft = drafted
        heading = chapter.heading if draft.method == "extracted" else None
        return Chapter(
            start=chapter.start,
            end=chapter.end,
            wall_clock=self.window.wall_clock(chapter.start),
            title=draft.title,
            text=draft.text,
            method=draft.method,
            title_from=_excerpt(heading) if heading else None,
            excerpts=list(map(_excerpt, chapter.digest)),
        )


def _extracted(chapters: list[OutlineChapter]) -> Draft | None:
    """Make a digest of chapters, leaving out adverts unless there is nothing else."""
    own = [chapter for chapter in chapters if chapter.kind != "advert"] or chapters
    titled = [chapter for chapter in own if chapter.heading] or own
    return extract_digest(list(map(extract_chapter, titled))) if titled else None


def _excerpt(extract: Extract) -> Excerpt:
    return Excerpt(**dict(extract))
