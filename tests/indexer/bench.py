"""A stream and its reducer, with the test deciding what is delivered and when."""

import threading

from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.schema.retention import Retention
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ArchiveClipSource, Recording
from longtake.indexer.reducer.reducer import Reducer
from longtake.indexer.stages.registry import plan_for
from longtake.indexer.worker import Worker
from longtake.ingest.recording.file_recorder import record_file
from longtake.ingest.sources.probing import probe
from longtake.query.reading.scenes import SceneReader
from longtake.query.reading.windows import whole_window
from tests.support.fakes import fake_models


class Bench:
    def __init__(self, folder):
        self.archive = Archive(folder / "archive")
        self.clips = ArchiveClipSource(self.archive)
        self.index = EmbeddedIndex(folder / "index")
        self.models = fake_models()
        self.retention = Retention()
        self.catalog = Catalog(self.archive)

    def record(self, path, clip_seconds=4, *, live=False):
        """Start a new stream, and cut all of it."""
        name = f"take {len(self.catalog.streams())}"
        self.stream = self.catalog.admit(probe(path), name, live=live, clip_seconds=clip_seconds)
        self.recording = Recording(self.archive, self.stream.id)
        unpaced = self.stream.model_copy(update={"live": False})
        record_file(unpaced, path, self.recording, stop=threading.Event(), admit=bool)

    def reducer(self, workers=1, calls_per_hour=None, **stages):
        plan = plan_for(self.models, **stages)
        limits = self.retention, calls_per_hour
        return Reducer(self.archive, self.clips, self.index, self.stream, plan, workers, *limits)

    def perform(self, job):
        return Worker(self.archive, self.clips, self.index, self.models).perform(job)

    def drain(self, reducer, wanted=lambda job: True):
        """Do the wanted jobs until there are no more, and return the others."""
        others = []
        while jobs := reducer.advance(0):
            for job in jobs:
                if wanted(job):
                    reducer.observe(self.perform(job), 0)
                else:
                    others.append(job)
        return others

    def window(self):
        return whole_window(self.clips, self.index, self.stream)

    def scenes(self):
        return SceneReader(self.index, self.window()).scenes(1000)

    def edges(self):
        return [(scene.start, scene.end) for scene in self.scenes()]
