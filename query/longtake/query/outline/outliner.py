"""Builds a stream's outline ten minutes at a time, and stores it in the archive.

Each stored part holds a hash of what had been indexed around it. It is made again only when that
changes, so a growing stream pays for its newest minutes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import chain, groupby, pairwise

from longtake.core import ranges
from longtake.core.index import Index
from longtake.core.media.frames import StreamFrames
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.schema.base import Record, time_key
from longtake.core.storage.corrections import correction_log
from longtake.core.storage.progress import read_progress
from longtake.query.outline.adverts import SalesPitches
from longtake.query.outline.chapters import Cues, chapter_starts
from longtake.query.outline.digests import agreed_subjects, key_sentences, subject_of
from longtake.query.outline.graphics import bridged, sort_graphics
from longtake.query.outline.keyframes import KeyframeChecks
from longtake.query.outline.material import MaterialReader, said_between
from longtake.query.outline.programmes import divisions_at
from longtake.query.outline.records import (
    ChapterKind,
    Division,
    Extract,
    OutlineChapter,
    OutlineProgramme,
)
from longtake.query.outline.spoken_titles import spoken_title
from longtake.query.outline.titles import shown_title
from longtake.query.reading.reply_cache import ReplyCache
from longtake.query.reading.windows import Window
from longtake.query.scenes.captions import CaptionReader

# Raise it when the same footage would be given another outline.
VERSION = 2
BLOCK_SECONDS = 600
_CONTEXT_SECONDS = 300
# A sentence or a text may still change when the footage this far after it is indexed.
_SETTLING_SECONDS = 60
_GAP_SECONDS = 30
# Footage in which nothing changes is divided at each multiple of this.
_LONGEST_SECONDS = 1800
_SHORTEST_SECONDS = 2
# A chapter's captions are left out of its digest once this much of it is speech.
_TALK_SHARE = 0.5
# A title card names its programme if its letters are this much larger than those of any other.
_LARGER = 1.25


class StoredDivisions(Record):
    basis: str
    divisions: list[Division]
    """The block's divisions, after the last one before it."""


class StoredChapters(Record):
    chapters: dict[str, OutlineChapter]
    """The chapters that start in one block, each under the hash of what it rests on."""


def read_outline(index: Index, models: Models, window: Window) -> list[OutlineProgramme]:
    """Return the programmes and chapters of a window, in time order.

    Chapters are cut at the window's edges, and quote nothing from outside it.
    """
    done, expired = window.progress.done, window.progress.expired.everything.time
    indexed = ranges.remove(done.of("searchable", "sound_only", "heard"), 0, expired)
    checks = KeyframeChecks(StreamFrames(window.recording), models.ocr)
    tools = MaterialReader(index, window, models.text), checks, SalesPitches(models.text)
    found: list[tuple[bool, OutlineChapter]] = []
    for span in bridged(ranges.before(indexed, window.known_by), _GAP_SECONDS):
        if ranges.within([span], [window.span]):
            found += _Outliner(index, window, span, *tools).chapters()
    chapters = _with_current_names(index, window, [chapter for _, chapter in found])
    # Two blocks may disagree on whether the chapter at their edge is an advert.
    is_advert = [chapter.kind == "advert" for chapter in chapters]
    firsts = [at for at, (new, _) in enumerate(found) if new or is_advert[at] != is_advert[at - 1]]
    return [_programme(chapters[first:last]) for first, last in pairwise([*firsts, len(found)])]


@dataclass(frozen=True)
class _Outliner:
    """Outlines the part of a window that lies in one unbroken `span` of indexed footage."""

    index: Index
    window: Window
    span: ranges.Range
    reader: MaterialReader
    checks: KeyframeChecks
    pitches: SalesPitches

    def chapters(self) -> Iterator[tuple[bool, OutlineChapter]]:
        """Yield each chapter, after whether it starts a programme."""
        since, until = self.window.trim(*self.span)
        ends = chain(self._divisions(since, until), [Division(time=self.span[1])])
        whole = (
            (division, following.time)
            for division, following in pairwise(ends)
            if following.time > since and division.time < until
        )
        for block, group in groupby(whole, lambda pair: pair[0].time // BLOCK_SECONDS):
            start = max(self.span[0], block * BLOCK_SECONDS)
            cache = self._cache(start, "chapters")
            stored = cache.read(StoredChapters) if self.window.as_of is None else None
            kept = dict(stored.chapters) if stored else {}
            for division, end in group:
                span = max(since, division.time), min(until, end)
                basis = self._basis(*span, division.kind)
                if not (chapter := kept.get(basis)):
                    chapter = self._describe(division, *span)
                    if span == (division.time, end):
                        kept = {k: c for k, c in kept.items() if c.end <= span[0] or c.start >= end}
                        kept[basis] = chapter
                yield division.starts_programme or span[0] == since, chapter
            if kept != (stored.chapters if stored else {}):
                self._store(start, cache, StoredChapters(chapters=kept))

    def _divisions(self, since: float, until: float) -> Iterator[Division]:
        """Yield the divisions from the last one up to `since` to the first one from `until` on."""
        latest = None
        for number in range(int(since // BLOCK_SECONDS), math.ceil(self.span[1] / BLOCK_SECONDS)):
            start = max(self.span[0], number * BLOCK_SECONDS)
            for division in self._block(start, min(self.span[1], (number + 1) * BLOCK_SECONDS)):
                if latest is None or division.time >= max(start, latest + _SHORTEST_SECONDS):
                    yield division
                    if (latest := division.time) >= until:
                        return

    def _block(self, start: float, end: float) -> list[Division]:
        interruptible_sleep(0)  # Raises if the request has been cancelled.
        cache, basis = self._cache(start, "divisions"), self._basis(start, end)
        stored = cache.read(StoredDivisions) if self.window.as_of is None else None
        if stored and stored.basis == basis:
            return stored.divisions
        material = self.reader.read(*self._context(start, end))
        cues = Cues.of(material, sort_graphics(material), self.checks.is_black)
        found = list(divisions_at(chapter_starts(cues), cues, self.pitches))
        is_unchanging = all(abs(division.time - start) >= _CONTEXT_SECONDS for division in found)
        if start % _LONGEST_SECONDS == 0 and is_unchanging and end - start >= _CONTEXT_SECONDS:
            found = sorted([*found, Division(time=start)], key=lambda division: division.time)
        earlier = [division for division in found if division.time < start]
        divisions = earlier[-1:] + [division for division in found if start <= division.time < end]
        self._store(start, cache, StoredDivisions(basis=basis, divisions=divisions))
        return divisions

    def _describe(self, division: Division, start: float, end: float) -> OutlineChapter:
        interruptible_sleep(0)
        if division.kind == "credits":
            return OutlineChapter(start=start, end=end, kind=division.kind)
        material = self.reader.read(*self._context(start, end))
        said = said_between(material.said, start, end)
        digest = key_sentences(said)
        is_talk = sum(line.end - line.start for line in said) >= _TALK_SHARE * (end - start)
        shown = shown_title(sort_graphics(material), said, (start, end), self.checks)
        heading = shown.extract if shown else spoken_title(said, material.shown, is_talk=is_talk)
        subjects = agreed_subjects(material.captions, start, end)
        return OutlineChapter(
            start=start,
            end=end,
            kind=division.kind,
            heading=heading or next(iter(subjects), None),
            card_size=shown.card_size if shown else 0,
            digest=sorted(
                digest if is_talk else digest + subjects, key=lambda extract: extract.start
            ),
        )

    def _context(self, start: float, end: float) -> ranges.Range:
        first, last = self.span
        return max(first, start - _CONTEXT_SECONDS), min(last, end + _CONTEXT_SECONDS)

    def _basis(self, start: float, end: float, kind: ChapterKind | None = None) -> str:
        """Hash how a block, or a chapter of this kind, and its context have been indexed."""
        progress, context = self.window.progress, self._context(start, end)
        done, near = progress.done, [(context[0], context[1] + _SETTLING_SECONDS)]
        lists = [done.searchable, done.in_scenes, done.heard, done.read, progress.to_redo]
        lists += [done.captioned] if kind else []
        spans = [[(start, end), context], *(ranges.within(near, spans) for spans in lists)]
        times = [[time_key(time) for span in each for time in span] for each in spans]
        if progress.corrections:
            history = correction_log(self.window.archive, self.window.stream.id).read()
            if numbers := [str(n) for n in history.near(near[0]) if n <= progress.corrections]:
                times.append(numbers)
        return sha256(repr((VERSION, progress.plan, kind, times)).encode()).hexdigest()[:32]

    def _cache(self, time: float, part: str) -> ReplyCache:
        return ReplyCache.at(self.window, time, "outline", part)

    def _store(self, start: float, cache: ReplyCache, record: Record) -> None:
        if self.window.as_of is not None:
            return
        # Since the window was made, `reindex` may have emptied the index, or the footage expired.
        now = read_progress(self.index, self.window.stream.id)
        if now.position >= self.window.progress.position and start >= now.expired.everything.time:
            cache.put(record)


def _with_current_names(
    index: Index, window: Window, chapters: list[OutlineChapter]
) -> list[OutlineChapter]:
    """Read the quoted captions again, since an entity may have been renamed."""
    extracts = (e for chapter in chapters for e in (chapter.heading, *chapter.digest))
    quoted = (e for e in extracts if e and e.source == "caption")
    captions = CaptionReader(index, window).of([time_key(extract.start) for extract in quoted])

    def current(extract: Extract, chapter: OutlineChapter) -> Extract:
        caption = captions.get(time_key(extract.start)) if extract.source == "caption" else None
        span = {"start": max(extract.start, chapter.start), "end": min(extract.end, chapter.end)}
        return extract.model_copy(
            update=span | ({"text": subject_of(caption.brief)} if caption else {})
        )

    return [
        chapter.model_copy(
            update={
                "heading": chapter.heading and current(chapter.heading, chapter),
                "digest": [current(extract, chapter) for extract in chapter.digest],
            }
        )
        for chapter in chapters
    ]


def _programme(chapters: list[OutlineChapter]) -> OutlineProgramme:
    if chapters[0].kind == "advert":
        return OutlineProgramme("advert", None, chapters)
    largest, *others = sorted(chapters, key=lambda chapter: -chapter.card_size)
    is_named = largest.card_size > _LARGER * (others[0].card_size if others else 0)
    return OutlineProgramme("programme", largest.title if is_named else None, chapters)
