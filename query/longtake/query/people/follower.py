"""Follows a stream's journal: gives its sightings to people, and then names and ties them.

Each step is one entry of the people's log, with the stream's position in it. So any number of
followers may run, crash and repeat, and each sighting is still linked once.
"""

import json
import math
from collections.abc import Iterator
from functools import partial

from longtake.core import ranges
from longtake.core.errors import Stopped, Unavailable
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.ranges import Ranges
from longtake.core.schema import journal
from longtake.core.schema.journal import Entry, FacesFound, VoicesFound
from longtake.core.schema.progress import Progress
from longtake.core.schema.streams import Stream
from longtake.core.stages import FACE, HEAR, OPT_IN, READ, VOICE
from longtake.core.storage.archive import missing_record_error
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.journal import Journal
from longtake.core.storage.prints import Prints, PrintStore
from longtake.core.storage.progress import read_progress
from longtake.query.people import removal
from longtake.query.people.linking.linker import Linker, model_for
from longtake.query.people.naming.judge import LAPSE_SECONDS, judge
from longtake.query.people.store.database import PeopleDatabase
from longtake.query.people.store.tables import StreamRow
from longtake.query.schemas.people import By

_ENTRIES_PER_STEP = 64
_SIGHTINGS_PER_STEP = 40
_JUDGED_PER_STEP_SECONDS = 300
_JUDGED = (FACE, VOICE, HEAR, READ)
_QUIET = journal.ClipReduced | journal.SceneCaptioned | journal.MergeDecided | journal.NamesDecided
_Read = tuple[Entry, dict[str, Prints]]


def has_people(progress: Progress) -> bool:
    return bool((progress.plan and progress.plan.people) or seconds_done(progress))


def seconds_done(progress: Progress) -> float:
    return sum(ranges.length(progress.done.of(stage.coverage)) for stage in OPT_IN)


def is_behind(db: PeopleDatabase, stream: Stream, progress: Progress) -> bool:
    """Say whether a stream's index has faces, voices or names that its people do not have yet."""
    if not has_people(progress):
        return False
    # A list of streams asks this of each, and most have long been followed to their ends.
    with db.reading(may_lag=True):
        row = removal.stream_row(db, stream.id)
    if not row or row.position < progress.position or json.loads(row.unjudged):
        with db.reading():
            row = removal.stream_row(db, stream.id)
    if not row:
        return True
    if row.position >= progress.position:
        return progress.is_all_done and bool(json.loads(row.unjudged))
    if not progress.is_all_done:
        return row.seconds != seconds_done(progress)
    read = Journal(db.archive, stream.id).at
    first = max(row.position, progress.expired.everything.entry)
    entries = map(read, range(first, progress.position))
    return any(not isinstance(entry, journal.Expired | journal.Swept) for entry in entries)


def has_followed(
    db: PeopleDatabase, stream: Stream, progress: Progress, position: int, until: float
) -> bool:
    """Say whether a journal entry is followed, and all that can be named or tied before a time."""
    with db.reading():
        row = removal.stream_row(db, stream.id)
    if not (row and row.position > position):
        return False
    unjudged = [(start, end) for start, end in json.loads(row.unjudged)]
    return not ranges.before(ranges.within(unjudged, _settled(progress)), until)


class PeopleFollower:
    def __init__(self, db: PeopleDatabase, index: Index, models: Models) -> None:
        self._db = db
        self._index = index
        self._models = models
        self._catalog = Catalog(db.archive)
        self._skimmed: dict[str, tuple[int, int]] = {}
        """For each stream, a run of entries that said nothing of people, and so was not logged."""

    def advance(self, stream: Stream) -> bool:
        """Take one step with a stream, and say whether there is more to do."""
        db, progress = self._db, read_progress(self._index, stream.id)
        if not (has_people(progress) or db.is_used()):
            return False
        if stream.source.replaces:
            removal.hand_over(db, stream.source.replaces, stream.id)
        with db.reading():
            row = removal.stream_row(db, stream.id)
        more = False
        if (row or has_people(progress)) and not self._catalog.is_removed(stream.id):
            more = self._step(stream, progress, row.position if row else 0)
        # Asked last, since a removal during the step found nothing of it to take out.
        if self._catalog.is_removed(stream.id):
            self._skimmed.pop(stream.id, None)
            removal.drop_missing_streams(db)  # It may have a successor, which takes its places.
            return False
        removal.erase_marked_prints(db)
        db.compact()
        return more

    def _step(self, stream: Stream, progress: Progress, logged: int) -> bool:
        if progress.position < logged:  # The index is being refilled.
            return False
        since, skimmed = self._skimmed.pop(stream.id, (logged, logged))
        first = max(skimmed if since == logged else logged, progress.expired.everything.entry)
        read = list(self._read(stream, progress, first))
        position = first + len(read)
        is_quiet = not progress.is_all_done and all(isinstance(entry, _QUIET) for entry, _ in read)
        if is_quiet and logged and 0 < position - logged < _ENTRIES_PER_STEP:
            self._skimmed[stream.id] = logged, position
            return position < progress.position
        return self._db.write(partial(self._apply, stream, progress, read, logged, position))

    def _read(self, stream: Stream, progress: Progress, first: int) -> Iterator[_Read]:
        archive, sightings = self._db.archive, 0
        for position in range(first, min(progress.position, first + _ENTRIES_PER_STEP)):
            interruptible_sleep(0)
            if not (entry := Journal(archive, stream.id).at(position)):
                now = read_progress(self._index, stream.id)
                if position < now.expired.everything.entry or self._catalog.is_removed(stream.id):
                    raise Stopped("the stream's footage has just been deleted")
                raise missing_record_error(f"entry {position} of the journal of {stream.name!r}")
            prints = {}
            if isinstance(entry, FacesFound | VoicesFound):
                self._check_model(entry, progress)
                prints = PrintStore(archive, stream.id).of(entry.sightings)
                sightings += len(entry.sightings)
            yield entry, prints
            if sightings >= _SIGHTINGS_PER_STEP:
                return

    def _check_model(self, entry: FacesFound | VoicesFound, progress: Progress) -> None:
        """Wait if a stream's current prints are of another model, whose thresholds we lack."""
        ours = model_for(_kind_of(entry), self._models).name
        recipe = progress.plan and progress.plan.recipe(entry.stage)
        if entry.model != ours and recipe and any(s.recipe == recipe.key for s in entry.sightings):
            raise Unavailable(
                f"its {entry.stage}s were found by {entry.model}, and {ours} cannot link them; "
                "choose that model again, or run `longtake retry`"
            )

    def _apply(
        self, stream: Stream, progress: Progress, read: list[_Read], logged: int, position: int
    ) -> bool:
        db = self._db
        row = removal.stream_row(db, stream.id) or StreamRow(db.new_id(StreamRow), stream.id, "")
        if row.position != logged:  # Another follower has taken this step.
            return True
        db.put(row := row._replace(name=stream.name))
        unjudged: Ranges = [(start, end) for start, end in json.loads(row.unjudged)]
        horizon = progress.expired.everything.time
        for entry, prints in read:
            if isinstance(entry, FacesFound | VoicesFound) and entry.end > horizon:
                kind = _kind_of(entry)
                Linker(db, kind, model_for(kind, self._models)).add_window(row.id, entry, prints)
            elif isinstance(entry, journal.Planned) and FACE.name in entry.replaces:
                while removal.clear_some(db, stream.id):
                    pass
            unjudged = ranges.union([*unjudged, *_changed_range(entry)])
        more = position < progress.position
        if horizon > row.horizon:
            expired = "stream = ? AND kind IN ('face', 'voice') AND start < ? AND end <= ?"
            if removal.discard_some(db, expired, row.id, horizon, horizon):
                more = True
            else:
                row = row._replace(horizon=horizon)
        unjudged = ranges.remove(unjudged, 0, horizon)
        if position >= progress.position:
            row = row._replace(seconds=seconds_done(progress))
            unjudged, is_more_to_judge = self._judge(row, progress, unjudged)
            more |= is_more_to_judge
            if progress.is_all_done and not (
                progress.done.failed(OPT_IN) or progress.done.skipped(OPT_IN)
            ):
                more |= removal.discard_some(
                    db, "stream = ? AND NOT is_live AND NOT is_pinned", row.id
                )
        db.put(row._replace(position=position, unjudged=json.dumps(unjudged)))
        return more

    def _judge(self, row: StreamRow, progress: Progress, unjudged: Ranges) -> tuple[Ranges, bool]:
        """Judge the first range that is ready. Return what is left, and whether more is ready."""
        settled = _settled(progress)
        # The newest seconds stay, since a strap in them may prove final when the stream ends.
        held_from = settled[-1][1] - LAPSE_SECONDS if settled else 0
        if not (ready := ranges.before(ranges.within(unjudged, settled), held_from)):
            return unjudged, False
        start, end = ready[0]
        span = start, min(end, start + _JUDGED_PER_STEP_SECONDS)
        judge(self._db, self._index, row, span, settled)
        if read_progress(self._index, row.stream).position < progress.position:
            raise Stopped("the stream's index is being refilled, or it was removed")
        return ranges.remove(unjudged, *span), bool(ranges.remove(ready, *span))


def _settled(progress: Progress) -> Ranges:
    """Return the ranges to which no stage that naming rests on has more to add."""
    if progress.is_all_done:
        return [(0, math.inf)]
    plan, done = progress.plan, progress.done
    stages = (stage for stage in _JUDGED if plan and plan.recipe(stage.name))
    waiting = ranges.union(span for stage in stages for span in done.waiting_for(stage))
    return ranges.minus([(0, done.recorded[-1][1])] if done.recorded else [], waiting)


def _changed_range(entry: Entry) -> Ranges:
    """Return where an entry may change people, their names or their ties."""
    words = journal.SpeechRecognized | journal.LineCorrected | journal.TextRecognized
    found = FacesFound | VoicesFound | words
    return [(entry.start, entry.end)] if isinstance(entry, found) else []


def _kind_of(entry: FacesFound | VoicesFound) -> By:
    return "face" if isinstance(entry, FacesFound) else "voice"
