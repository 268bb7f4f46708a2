"""The operations behind the routes for people."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from longtake.core.errors import BadMedia, InputError, NeedsConfirmation, NotFound
from longtake.core.index import Index
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import from_jpeg
from longtake.core.models.protocols import Models
from longtake.core.schema.sightings import FaceSighting
from longtake.core.schema.streams import Stream
from longtake.core.stages import FACE, OPT_IN
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ClipSource
from longtake.core.text.given_names import valid_name
from longtake.query.people import photos, removal
from longtake.query.people.editing import ChosenRange, PeopleEditor
from longtake.query.people.finding import PeopleFinder, with_people, with_unclear_faces
from longtake.query.people.listing import PeopleLister
from longtake.query.people.reader import PERSON_ID, PeopleReader
from longtake.query.people.runner import PeopleRunner
from longtake.query.people.store.database import AMONG
from longtake.query.people.store.graph import PeopleGraph
from longtake.query.people.store.prints import StoredPhoto
from longtake.query.people.store.sightings import clusters_of
from longtake.query.people.store.tables import PHOTOS, EditRow, SightingRow, StreamRow
from longtake.query.reading.coverage import coverage_of
from longtake.query.reading.windows import Window
from longtake.query.schemas import people as schemas
from longtake.query.schemas.base import Scope
from longtake.query.schemas.people import PersonEdit, PersonInfo
from longtake.query.schemas.streams import State

PATIENCE_SECONDS = 10.0
_STREAMS_COVERED = 20


@dataclass(frozen=True)
class PeopleService:
    archive: Archive
    clips: ClipSource
    index: Index
    models: Models
    windows: Callable[[Scope], list[Window]]
    open_streams: Callable[[], list[Stream]]
    runner: PeopleRunner | None
    """None in a cluster, whose watch workers follow the journals."""

    @property
    def reader(self) -> PeopleReader:
        return PeopleReader(self.archive)

    @property
    def _used_reader(self) -> PeopleReader:
        """The reader, unless the library never had people, and so is to get no file for them."""
        if not (reader := self.reader).db.is_used():
            raise NotFound("this library has no people; run `longtake recognise STREAM`")
        return reader

    def activity(self, window: Window) -> tuple[State, str | None] | None:
        """Return the state to show for an indexed stream until its people can be listed."""
        if not self._is_behind(window):
            return None
        if not self.runner:
            return "indexing", "a watch worker is still to give its faces and voices to people"
        if fault := self.runner.fault(window.stream):
            is_lasting = time.monotonic() - fault.since >= PATIENCE_SECONDS
            return "waiting" if is_lasting else "indexing", str(fault.error)
        return "indexing", None

    def people(self, request: schemas.PeopleRequest) -> schemas.People:
        windows, reader = self._scope(request), self.reader
        found: list[PersonInfo] = []
        total, following = 0, None
        if reader.db.is_used():
            with reader.db.reading():
                found, total, following = PeopleLister(reader, windows).people(request)
        covered = self._coverage(windows, found)
        return schemas.People(people=found, total=total, next=following, **covered)

    def person(self, request: schemas.PersonRequest) -> schemas.Person:
        windows, reader, person = self._scope(request), self._used_reader, request.person
        with reader.db.reading():
            if windows and with_people(windows):
                person = PeopleFinder(windows).find(person, request.by).id
            lister = PeopleLister(reader, windows)
            found = lister.person(person, request.by, request.k, request.after)
        return schemas.Person(**dict(found), **self._coverage(windows, [found]))

    def suggestions(self, request: schemas.PageRequest) -> schemas.Suggestions:
        if not (request.person or self.reader.db.is_used()):
            return schemas.Suggestions(suggestions=[], next=None)
        with (reader := self._used_reader).db.reading():
            return PeopleLister(reader).suggestions(request)

    def edits(self, request: schemas.PageRequest) -> schemas.PersonEdits:
        if not (request.person or self.reader.db.is_used()):
            return schemas.PersonEdits(edits=[], next=None)
        with (reader := self._used_reader).db.reading():
            return PeopleLister(reader).edits(request)

    def picture(self, person: str) -> bytes:
        """Return the photo that named a person, or else the best view of their face."""
        with (db := self._used_reader.db).reading():
            clusters = clusters_of(db, self.reader.row_of(person).id, "face")
            where = f"cluster {AMONG} AND is_example ORDER BY stream != {PHOTOS}, quality DESC, id"
            row = db.first(SightingRow, where, clusters)
            row = row or db.first(SightingRow, f"cluster {AMONG} AND is_live = 1", clusters)
            stream = db.get(StreamRow, row.stream) if row else None
        if row and stream:
            return self._portrait(stream.stream, row.face)
        if row and (jpeg := StoredPhoto(self.archive, row.face.id).picture()):
            return jpeg
        raise NotFound(f"the face of {person} has not been seen")

    def face_picture(self, stream: Stream, sighting: str) -> bytes:
        for item in self.index.get(FACE.signal, stream.id, [sighting]):
            return self._portrait(stream.id, FaceSighting.model_validate(item.body))
        raise NotFound(f"{stream.name} has no such face, or it has expired")

    def name(self, request: schemas.NameRequest) -> PersonEdit:
        name = request.name and _person_name(request.name)
        return self._edit(lambda editor: editor.name(request.person, name))

    def name_from_photo(self, request: schemas.PhotoRequest) -> PersonEdit:
        name, db = _person_name(request.name), self.reader.db
        sighting, vector = photos.store_photo(db, self.models.faces, request.photo)
        try:
            return self._edit(
                lambda editor: editor.name_from_photo(name, sighting, vector), may_be_first=True
            )
        except InputError:
            StoredPhoto(self.archive, sighting.id).erase()
            raise

    def merge(self, request: schemas.MergePeopleRequest) -> PersonEdit:
        return self._edit(lambda editor: editor.merge(request.person, request.into))

    def split(self, request: schemas.SplitRequest) -> PersonEdit:
        if not (request.appearances or request.by):
            raise InputError("say what to split off: some appearances, or the face or the voice")
        if request.name and request.into:
            raise InputError("give a name for a new person, or someone to give them to, not both")
        chosen, name = (
            self._chosen(request.appearances),
            request.name and _person_name(request.name),
        )
        return self._edit(
            lambda editor: editor.split(request.person, chosen, request.by, name, request.into)
        )

    def reject(self, request: schemas.RejectRequest) -> PersonEdit:
        chosen = self._chosen(request.appearances)
        return self._edit(lambda editor: editor.reject(request.person, chosen))

    def answer(self, suggestion: int, *, accept: bool) -> PersonEdit:
        return self._edit(lambda editor: editor.answer(suggestion, accept=accept))

    def undo(self, number: int | None) -> PersonEdit:
        undone = self._edit(lambda editor: editor.undo(number))
        removal.erase_marked_prints(self.reader.db)  # An undone photo is erased.
        self.reader.db.compact(vacuum=undone.action == "photo")
        return undone

    def forget(self, request: schemas.ForgetRequest) -> schemas.Forgotten:
        reader = self._used_reader

        def forget() -> schemas.Forgotten:
            row = reader.row_of(request.person)
            if not request.confirm:
                who = f"p{row.id} ({row.name})" if row.name else f"p{row.id}"
                raise NeedsConfirmation(
                    f"this erases the prints and the name of {who}, and cannot be undone; confirm "
                    "it with --yes, or `confirm`"
                )
            count = PeopleEditor(reader, self.models).forget(row)
            reader.db.purge_soon()
            return schemas.Forgotten(person=f"p{row.id}", sightings=count)

        try:
            return reader.db.write(forget)
        finally:  # Also finishes an earlier call that an outage cut short.
            removal.erase_marked_prints(reader.db)
            reader.db.compact()

    def remove_stream(self, stream: Stream) -> None:
        """Take a stream out of the people, with any that it was about to replace."""
        for stream_id in filter(None, (stream.id, stream.source.replaces)):
            removal.drop_stream(self.reader.db, stream_id)

    def clear_stream(self, stream: Stream) -> None:
        """Take a stream's sightings out of the people at once, since its prints are erased."""
        removal.clear_stream(self.reader.db, stream.id)

    def discard_copy(self) -> None:
        """Delete this process's copy of the people, which is then made again from the archive."""
        self.reader.db.discard_copy()

    def _edit(
        self, edit: Callable[[PeopleEditor], EditRow], *, may_be_first: bool = False
    ) -> PersonEdit:
        reader = self.reader if may_be_first else self._used_reader

        def change() -> PersonEdit:
            row = edit(PeopleEditor(reader, self.models))
            described = PeopleLister(reader).edit(row)
            PeopleGraph(reader.db).settle([row.one, row.other])  # An undo may leave nobody.
            return described

        return reader.db.write(change)

    def _chosen(self, given: Sequence[schemas.AppearanceRange]) -> list[ChosenRange]:
        ids = {
            name: Catalog(self.archive).named(name).id for name in {each.stream for each in given}
        }
        if wrong := next((each for each in given if each.end < each.start), None):
            raise InputError(
                f"the range from {wrong.start:g} to {wrong.end:g} s is empty; swap its ends"
            )
        return [ChosenRange(ids[each.stream], each) for each in given]

    def _scope(self, scope: Scope) -> list[Window] | None:
        """Return a request's windows, or None if it is about the whole library."""
        has_times = any(time is not None for time in (scope.since, scope.until, scope.as_of))
        return self.windows(scope) if scope.streams or has_times else None

    def _coverage(
        self, windows: list[Window] | None, found: Sequence[PersonInfo]
    ) -> dict[str, Any]:
        listed = [appearance.stream for person in found for appearance in person.appearances]
        if windows is None and not any(
            islice(self.archive.keys("catalog"), _STREAMS_COVERED, None)
        ):
            windows = self.windows(Scope())
        elif windows is None:
            names = [*dict.fromkeys([stream.name for stream in self.open_streams()] + listed)]
            windows = [
                window for name in names[:_STREAMS_COVERED] for window in self._window_of(name)
            ]
        elif len(windows) > _STREAMS_COVERED:
            shown = set(listed)
            windows = sorted(
                windows, key=lambda w: (w.progress.finished, w.stream.name not in shown)
            )
        covered, signals = windows[:_STREAMS_COVERED], [stage.signal for stage in OPT_IN]
        return {
            "coverage": [with_unclear_faces(coverage_of(w, signals), w) for w in covered],
            "behind": [window.stream.name for window in covered if self._is_behind(window)],
        }

    def _window_of(self, name: str) -> list[Window]:
        try:
            return self.windows(Scope(streams=[name]))
        except NotFound:  # It has just been removed.
            return []

    def _is_behind(self, window: Window) -> bool:
        is_behind = self.reader.is_behind(window)
        if is_behind and self.runner and not self.runner.fault(window.stream):
            self.runner.start()
            self.runner.wake(window.stream)
        return is_behind

    def _portrait(self, stream_id: str, face: FaceSighting) -> bytes:
        try:
            frame = StreamFrames(self.clips.open(stream_id)).at(face.time)
        except BadMedia as error:
            raise NotFound(f"{error}; see the stream's coverage") from error
        return photos.portrait(from_jpeg(frame), face.box)


def _person_name(typed: str) -> str:
    if PERSON_ID.fullmatch(name := valid_name(typed)):
        raise InputError(f"{name!r} looks like an id; to make two people one, merge them")
    return name
