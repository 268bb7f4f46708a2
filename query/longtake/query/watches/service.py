"""The API's operations on watches and alerts, and the validation of a new watch."""

import re
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count, islice
from typing import get_args
from unicodedata import normalize
from uuid import uuid4

from longtake.core import ranges
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError, LongtakeError, NotFound
from longtake.core.index import Index
from longtake.core.media.frames import PICTURE_SIDE
from longtake.core.media.pictures import from_upload, to_jpeg
from longtake.core.models.protocols import Models
from longtake.core.models.scheduler import model_priority
from longtake.core.parallel import parallel_map
from longtake.core.priority import Priority
from longtake.core.schema.journal import Expired, Swept
from longtake.core.schema.speech import MAX_PHRASE_WORDS
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog, current_name
from longtake.core.storage.progress import read_progress
from longtake.core.storage.recording import ClipSource
from longtake.core.text.folding import folded_words
from longtake.core.text.stream_names import check_name, is_printable
from longtake.core.text.times import clock_ranges
from longtake.query.people.finding import lasting_id
from longtake.query.people.follower import has_people
from longtake.query.people.reader import PERSON_ID, PeopleReader
from longtake.query.reading.windows import Window, whole_window
from longtake.query.scenes.identities import EntityResolver
from longtake.query.schemas.base import Scope
from longtake.query.schemas.people import PersonRef
from longtake.query.schemas.service import Role
from longtake.query.schemas.streams import State
from longtake.query.schemas.watches import (
    MAX_WATCH_NAME_LENGTH,
    Alerts,
    AlertsRequest,
    NewWatch,
    Watches,
    WatchInfo,
    WatchKind,
    WatchRequest,
    WatchTest,
    WatchTestRequest,
)
from longtake.query.watches import webhooks
from longtake.query.watches.checks.check import unchecked
from longtake.query.watches.checks.pictures import with_target
from longtake.query.watches.checks.stream import WatchedStream
from longtake.query.watches.dry_run import DryRun, EntryBefore
from longtake.query.watches.storage.alerts import AlertLog
from longtake.query.watches.storage.records import Watch, WatchLane, WatchProgress, WatchStart
from longtake.query.watches.storage.store import (
    WatchCursor,
    WatchStore,
    delete_misses,
    tracks_with_misses,
)
from longtake.query.watches.watcher import WatchRunner

# A watch on more streams than this is taken to be active, so that a list of watches stays quick.
_STREAMS_EXAMINED = 20
# How long a fault may hold up a finished stream's checks before it counts as waiting.
PATIENCE_SECONDS = 10.0
_WATCH_ID = re.compile("[0-9a-f]{12}")
_DEFAULT_NAME_LENGTH = 60


@dataclass(frozen=True)
class WatchService:
    archive: Archive
    clips: ClipSource
    index: Index
    models: Models
    settings: Settings
    store: WatchStore
    entry_before: EntryBefore
    watcher: WatchRunner | None
    """Runs the watches in this process. None in a cluster, where `watch` workers run them."""

    def watches(self) -> Watches:
        return Watches(watches=[self._info(watch) for watch in self.store.all()])

    def add(self, request: WatchRequest, role: Role, stop: threading.Event) -> NewWatch:
        hosts = None if role == "owner" else self.settings.webhook_hosts
        webhook = None if request.webhook is None else webhooks.new_webhook(request.webhook, hosts)
        watch = _new_watch(request.kind, request.text, request.image, request.streams)
        watch = self._with_person(watch)
        name = _choose_name(request.name, watch.name, {other.name for other in self.store.all()})
        self._check_entity(watch)
        with model_priority(Priority.SEARCH, stop):
            watch = with_target(watch, self.models.frames)
        streams = [stream for stream in Catalog(self.archive).streams() if watch.covers(stream)]
        starts = dict(zip((s.id for s in streams), parallel_map(self._start, streams), strict=True))
        watch = watch.model_copy(update={"name": name, "webhook": webhook, "starts": starts})
        self.store.add(watch)
        if self.watcher:  # A stream may have moved on, or ended, since its start was read.
            self.watcher.resume()
        return NewWatch(**dict(self._info(watch)), secret=webhook.secret if webhook else None)

    def remove(self, id_or_name: str) -> None:
        self.store.remove(watch := self.store.get(id_or_name))
        delete_misses(self.archive, watch)

    def test(
        self,
        request: WatchTestRequest,
        windows_for: Callable[[Scope], list[Window]],
        stop: threading.Event,
    ) -> WatchTest:
        streams = request.streams
        if request.watch is None and request.kind:
            watch = _new_watch(request.kind, request.text, request.image, streams)
            watch = self._with_person(watch)
            self._check_entity(watch)
        elif request.watch and (request.kind, request.text, request.image) == (None, None, None):
            watch = self.store.get(request.watch)
            if watch.kind == "person" and not self._person(watch):
                raise InputError(_person_gone_message(watch))
        else:
            raise InputError("name a watch to test, or else give a kind with its text or image")
        windows = windows_for(request)
        dry_run = DryRun(self.index, self.models, self.entry_before, self.settings.ask_max_calls)
        with model_priority(Priority.ASK, stop):
            watch = watch if watch.target else with_target(watch, self.models.frames)
            chosen = [window for window in windows if streams or watch.covers(window.stream)]
            if request.watch and watch.entity_id:
                if not all(watch.covers(window.stream) for window in chosen):
                    raise InputError(f"{watch.entity_id} is an entity of another stream; name none")
                if not chosen:
                    raise InputError(_entity_gone_message(watch))
            return dry_run.run(watch, chosen, request.limit)

    def alerts(self, request: AlertsRequest) -> Alerts:
        watch = request.watch
        # A removed watch's alerts are still there, under its id.
        if watch and (self.store.find(watch) or not _WATCH_ID.fullmatch(watch)):
            watch = self.store.get(watch).id
        return AlertLog(self.archive).page(watch, request.before, request.limit)

    def activity(self, window: Window) -> tuple[State, str | None] | None:
        """Return the state to show for an indexed stream until its watches are done, then None."""
        stream, footage = window.stream, WatchedStream(self.index, self.models, window)
        positions = {track.position for _, track in self._tracks(stream)}
        entries = (entry for position in positions for _, entry in footage.entries(position))
        try:
            is_behind = any(not isinstance(entry, Expired | Swept) for entry in entries)
        except UnreadableRecord as error:
            return "failed", str(error)
        if not self.watcher:
            return ("indexing", "its watches are still being checked") if is_behind else None
        if is_behind and (fault := self.watcher.fault(stream)):
            is_lasting = time.monotonic() - fault.since >= PATIENCE_SECONDS
            return "waiting" if is_lasting else "indexing", str(fault.error)
        # Asked last: an alert is handed to the dispatcher before its cursor is saved.
        is_busy = is_behind or self.watcher.dispatcher.is_busy_with(stream.id)
        return ("indexing", None) if is_busy else None

    def backlogs(self, window: Window) -> dict[WatchLane, float]:
        """Return, by lane, the most seconds of indexed footage that a watch has yet to check."""
        seconds: dict[WatchLane, float] = {}
        for lane, track in self._tracks(window.stream):
            left = ranges.length(unchecked(track, window.progress))
            seconds[lane] = max(left, seconds.get(lane, 0))
        return seconds

    def _tracks(self, stream: Stream) -> Iterator[tuple[WatchLane, WatchProgress]]:
        for lane in get_args(WatchLane) if self.store.all() else ():
            tracks = WatchCursor(self.archive, stream.id, lane).read(self.store.on(stream, lane))
            yield from ((lane, track) for track in tracks.values())

    def _start(self, stream: Stream) -> WatchStart | None:
        """Return where a new watch starts in an existing stream, or None if the stream ended."""
        # Read the position first, so that no entry before it describes a clip recorded later.
        position = read_progress(self.index, stream.id).position
        try:
            if (recording := self.clips.open(stream.id)).ending():
                return None
            return WatchStart(time=last.end if (last := recording.last()) else 0, entry=position)
        except UnreadableRecord:  # A damaged stream must not keep a watch from the others.
            newest = whole_window(self.clips, self.index, stream).newest
            return WatchStart(time=newest, entry=position)

    def _check_entity(self, watch: Watch) -> None:
        if watch.entity_id:
            if len(watch.streams) != 1:
                raise InputError("an entity's id belongs to one stream; name that, and no other")
            stream = Catalog(self.archive).named(watch.streams[0])
            window = whole_window(self.clips, self.index, stream)
            EntityResolver(self.index, window).find(watch.entity_id)

    def _with_person(self, watch: Watch) -> Watch:
        """Replace a person watch's text with an id, which outlasts renames and merges.

        A watch that is given an id is titled with the person's name.
        """
        if watch.kind != "person":
            return watch
        if not (reader := PeopleReader(self.archive)).db.is_used():
            raise InputError("the library has no people; index with --people, or name a photo")
        text, name = watch.text or "", watch.name
        if PERSON_ID.fullmatch(text):
            name = _new_watch(watch.kind, reader.find(text).label, None, []).name
        return watch.model_copy(update={"text": lasting_id(reader, text), "name": name})

    def _may_have_people_off(self) -> bool:
        """Say whether any stream has people off. In a large library, one is taken to."""
        if any(islice(self.archive.keys("catalog"), _STREAMS_EXAMINED, None)):
            return True
        streams = Catalog(self.archive).streams()
        return not all(has_people(read_progress(self.index, each.id)) for each in streams)

    def _person(self, watch: Watch) -> PersonRef | None:
        return PeopleReader(self.archive).get(watch.text or "")

    def _info(self, watch: Watch) -> WatchInfo:
        fields = watch.model_dump(include=set(WatchInfo.model_fields) - {"webhook"})
        fields["streams"] = [current_name(self.archive, name) for name in watch.streams]
        webhook = webhooks.displayed_url(watch.webhook) if watch.webhook else None
        names = watch.streams[:_STREAMS_EXAMINED]
        found = [self._status_on(watch, name) for name in names]
        active = not names or names != watch.streams or any(can_fire for can_fire, _ in found)
        notes = [*(note for _, note in found if note), *self._missed(watch)]
        if watch.kind == "person" and (person := self._person(watch)):
            fields["text"] = person.label
            if not (names or self.settings.people) and self._may_have_people_off():
                notes.append("it checks only the streams whose people are recognised")
        elif watch.kind == "person":
            active, notes = False, [_person_gone_message(watch)]
        return WatchInfo(**fields, webhook=webhook, active=active, notes=notes)

    def _status_on(self, watch: Watch, name: str) -> tuple[bool, str | None]:
        """Return whether a watch can still alert on a stream, and a note on any obstacle."""
        try:
            stream = Catalog(self.archive).named(name)
        except NotFound:
            if watch.entity_id:
                return False, _entity_gone_message(watch)
            return False, f"no stream is named {name!r} yet; it is watched once there is one"
        except LongtakeError as error:
            return False, str(error)
        if not watch.covers(stream):
            return False, _entity_gone_message(watch)
        window = whole_window(self.clips, self.index, stream)
        if window.damage:
            return False, window.damage
        if window.progress.finished or watch.start_in(stream) is None:
            return False, f"{stream.name!r} has ended, so it has no new footage to check"
        return self._status_by_stages(watch, window)

    def _status_by_stages(self, watch: Watch, window: Window) -> tuple[bool, str | None]:
        plan, name = window.progress.plan, repr(window.stream.name)
        if plan and watch.kind == "phrase" and not (plan.hear and plan.read):
            stages = (("speech", plan.hear), ("text on screen", plan.read))
            off = " and ".join(stage for stage, recipe in stages if not recipe)
            return bool(plan.hear or plan.read), f"{name} is indexed without {off}"
        if plan and watch.kind == "entity" and not plan.caption:
            return False, f"{name} is indexed without captions, so it has no entities"
        if plan and watch.kind == "person" and not plan.people:
            return False, f"{name} is indexed without people; `longtake recognise` turns them on"
        if watch.entity_id:
            try:
                EntityResolver(self.index, window).find(watch.entity_id)
            except NotFound:
                return False, f"new captions of {name} have no {watch.entity_id}; watch its new id"
        return True, None

    def _missed(self, watch: Watch) -> Iterator[str]:
        tracks = dict(tracks_with_misses(self.archive, watch)) if watch.kind == "question" else {}
        for stream in Catalog(self.archive).streams() if tracks else ():
            for cause, spans in tracks[stream.id].missed.items() if stream.id in tracks else ():
                yield f"{clock_ranges(spans)} of {stream.name!r} was not checked: {cause}"


def _entity_gone_message(watch: Watch) -> str:
    return f"{watch.entity_id} was an entity of a stream that is removed, so this watch is over"


def _person_gone_message(watch: Watch) -> str:
    return f"{watch.text} is forgotten, or all footage of them is deleted, so this watch is over"


def _new_watch(
    kind: WatchKind, text: str | None, image: bytes | None, streams: Sequence[str]
) -> Watch:
    if kind == "image" and (image is None or text is not None):
        raise InputError("an image watch takes an image, and no text")
    if kind != "image" and (text is None or image is not None):
        raise InputError(f"a watch of the kind {kind} takes some text, and no image")
    if text is not None and not folded_words(text):
        raise InputError("there is no word to watch for; give some")
    if kind == "phrase" and len(folded_words(text or "")) > MAX_PHRASE_WORDS:
        raise InputError(f"a phrase can have {MAX_PHRASE_WORDS} words; watch for a part of it")
    for stream in streams:
        check_name(stream)
    return Watch(
        id=uuid4().hex[:12],
        name=_name_from(text or kind),
        kind=kind,
        text=text,
        image=None if image is None else _keyframe_sized(image),
        streams=list(dict.fromkeys(normalize("NFC", name) for name in streams)),
        created=datetime.now(UTC),
    )


def _choose_name(given: str | None, default: str, taken: Collection[str]) -> str:
    """Validate the given name, or else return the default, with a suffix if it is taken."""
    if given is None:
        names = (default if number == 1 else f"{default}-{number}" for number in count(1))
        return next(name for name in names if name not in taken)
    is_plain = is_printable(given) and "/" not in given and given.strip(".")
    if not is_plain or len(given) > MAX_WATCH_NAME_LENGTH:
        raise InputError(
            f"{given[:40]!r} cannot name a watch; use 1 to {MAX_WATCH_NAME_LENGTH} printable "
            "characters, with no slash"
        )
    return normalize("NFC", given)


def _name_from(text: str) -> str:
    words = "".join(char if is_printable(char) and char != "/" else " " for char in text).split()
    return normalize("NFC", " ".join(words))[:_DEFAULT_NAME_LENGTH].strip(". ") or "watch"


def _keyframe_sized(upload: bytes) -> bytes:
    (picture := from_upload(upload)).thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    return to_jpeg(picture)
