"""A real archive and index, whose journals the tests write as the reducer would."""

from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from uuid import uuid4

from longtake.core import ranges
from longtake.core.index import Item, Point
from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.schema.items import SpeechItem, TextItem
from longtake.core.schema.journal import FacesFound, Plan, Recipe, TextRecognized, VoicesFound
from longtake.core.schema.progress import Done, Progress
from longtake.core.schema.sightings import FaceSighting, VoiceSighting, sighting_id
from longtake.core.schema.speech import Word
from longtake.core.schema.streams import Source
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.journal import Journal
from longtake.core.storage.prints import PrintStore
from longtake.core.storage.progress import MARKER_KEY, PROGRESS_KEY
from longtake.core.storage.recording import ArchiveClipSource
from longtake.core.straps.lookup import STRAP_TAG, minute_tags
from longtake.query.people.follower import PeopleFollower
from longtake.query.people.service import PeopleService
from longtake.query.people.store.database import close_people_database, people_database
from longtake.query.people.store.tables import LOGGED
from longtake.query.reading.windows import windows_for
from longtake.query.schemas import people as schemas
from tests.support.fakes import fake_models
from tests.support.people.models import FakeFaces, FakeVoices, print_of

WINDOW = 30


def face(person, start, end, change=0, left=0.4, size=0.3, **fields):
    """Return a sighting and its prints. `print_of` explains `change`."""
    box = (left, 0.1, left + size / 2, 0.1 + size)
    times = {"start": start, "end": end, "time": (start + end) / 2}
    sighting = FaceSighting(id="", recipe="", box=box, size=200, quality=0.9, **times, **fields)
    return sighting, [print_of(person, change)]


def voice(person, *turns, change=0):
    times = {"start": turns[0][0], "end": turns[-1][1], "time": sum(turns[0]) / 2}
    return VoiceSighting(id="", recipe="", turns=turns, **times), [print_of(person, change)]


class Process:
    """One process's view of a library, with a copy of the people that is its own."""

    def __init__(self, folder, index):
        self.archive, self.index = Archive(folder / "archive"), index
        self.db = people_database(self.archive)
        self.models = fake_models()

    @property
    def service(self):
        clips = ArchiveClipSource(self.archive)
        windows = partial(windows_for, self.archive, clips, self.index)
        return PeopleService(self.archive, clips, self.index, self.models, windows, list, None)

    def follow(self):
        follower = PeopleFollower(self.db, self.index, self.models)
        for stream in Catalog(self.archive).streams():
            while follower.advance(stream):
                pass

    def people(self, **request):
        return self.service.people(schemas.PeopleRequest(**request)).people

    def groups(self, by="face"):
        """Return each person's appearances, as `stream@start`."""
        seen = (
            " ".join(f"{a.stream}@{a.start:g}" for a in person.appearances if a.by == by)
            for person in self.people()
        )
        return sorted(filter(None, seen))

    def at(self, stream, start, by="face"):
        """Return the person whose appearance starts there, or None."""
        wanted = (stream, start, by)
        found = (
            p for p in self.people() for a in p.appearances if (a.stream, a.start, a.by) == wanted
        )
        return next(found, None)

    def suggestions(self):
        return self.service.suggestions(schemas.PageRequest()).suggestions

    def name(self, person, name):
        return self.service.name(schemas.NameRequest(person=person, name=name))

    def merge(self, person, into):
        return self.service.merge(schemas.MergePeopleRequest(person=person, into=into))

    def split(self, person, *chosen, **request):
        given = [dict(zip(("stream", "start", "end"), each, strict=True)) for each in chosen]
        return self.service.split(schemas.SplitRequest(person=person, appearances=given, **request))

    def forget(self, person):
        return self.service.forget(schemas.ForgetRequest(person=person, confirm=True))

    def tables(self):
        with self.db.reading():
            return {name: self.db.rows(row, "1 ORDER BY id") for row, name in LOGGED.items()}


class World(Process, ExitStack):
    def __init__(self, folder):
        ExitStack.__init__(self)
        self.folder, self.progress, self.version = folder, {}, "1"
        super().__init__(folder, self.enter_context(closing(EmbeddedIndex(folder / "index"))))
        self.db.file = folder / "people.sqlite"
        self.callback(close_people_database, self.archive)

    def another_process(self):
        process = Process(self.folder, self.index)
        self.callback(close_people_database, process.archive)
        return process

    def change_models(self):
        self.version += "1"
        faces, voices = FakeFaces(f"faces {self.version}"), FakeVoices(f"voices {self.version}")
        self.models = replace(self.models, faces=faces, voices=voices)

    def stream(self, name, replaces=None):
        catalog = Catalog(self.archive)
        known = next((each for each in catalog.streams() if each.name == name), None)
        if known and not replaces:
            return known
        source = Source(path=name, fingerprint=uuid4().hex, duration=None, replaces=replaces)
        return catalog.admit(source, name, live=False, clip_seconds=5)

    def add(self, name, *found, window=0, follow=True, finished=True):
        """Journal one window of faces and voices, in place of what was there."""
        stream, start, end = self.stream(name), window * WINDOW, (window + 1) * WINDOW
        entries = []
        for kind, model in ((FacesFound, self.models.faces), (VoicesFound, self.models.voices)):
            recipe = f"{kind.stage}-{self.version}"
            own = [
                (
                    each.model_copy(update={"id": sighting_id(each.start, n), "recipe": recipe}),
                    prints,
                )
                for n, (each, prints) in enumerate(found)
                if each.stage == kind.stage
            ]
            PrintStore(self.archive, stream.id).put(model.name, own)
            span = {"start": start, "end": end, "known_at": end}
            entries.append(kind(model=model.name, sightings=[each for each, _ in own], **span))
        done = ranges.add(self.progress.get(stream.id, Progress()).done.recorded, start, end)
        recipes = {
            s: Recipe(key=f"{s}-{self.version}", model="") for s in ("scan", "face", "voice")
        }
        plan = Plan(caption=None, **recipes)
        coverage = Done(recorded=done, faces=done, voices=done)
        self.journal(name, *entries, plan=plan, done=coverage, finished=finished)
        if follow:
            self.follow()

    def journal(self, name, *entries, **changes):
        stream = self.stream(name).id
        before = self.progress.get(stream, Progress())
        for position, entry in enumerate(entries, before.position):
            Journal(self.archive, stream).append(position, entry)
        changes["position"] = before.position + len(entries)
        self.progress[stream] = now = before.model_copy(update=changes)
        bodies = {MARKER_KEY: {}, PROGRESS_KEY: now.model_dump(mode="json")}
        self.index.put([Point(Item("progress", stream, k, 0, 0, 0, b)) for k, b in bodies.items()])

    def strap(self, name, text, start, end, top=0.8):
        body = TextItem(text=f"{text}\nReporter", time=start, box=(0.05, top, 0.4, top + 0.1))
        self._put(
            name, "text", start, end, body.model_dump(), [STRAP_TAG, *minute_tags(start, end)]
        )

    def say(self, name, text, start, journalled=True):
        """Index a sentence, each of whose words takes 0.25 s."""
        said = enumerate(text.split())
        words = [Word(start + n / 4, start + (n + 1) / 4, f" {word}") for n, word in said]
        body = SpeechItem(words=words, before=[], source="model", language="en")
        self._put(name, "speech", start, words[-1].end, body.model_dump(), journalled=journalled)

    def cuts(self, name, *times):
        for time in times:
            self._put(name, "scene", time, time + 1, {"cut": True})

    def _put(self, name, kind, start, end, body, tags=(), journalled=True):
        item = Item(kind, self.stream(name).id, str(start), start, end, end, body)
        self.index.put([Point(item, tags=tags)])
        if journalled:
            self.journal(name, TextRecognized(start=start, end=end, text_model="", showings=[]))
