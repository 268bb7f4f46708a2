"""A stream and its reducer, with the test deciding what is delivered and when."""

import threading
from functools import lru_cache
from unittest.mock import patch

from obstore.store import MemoryStore

from longtake.core.index.edge.embedded import EmbeddedIndex
from longtake.core.schema.retention import Retention
from longtake.core.storage import archive, buckets
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ArchiveClipSource, Recording
from longtake.indexer.reducer.reducer import Reducer
from longtake.indexer.stages.registry import plan_for
from longtake.indexer.worker import Worker
from longtake.ingest.recording.file_recorder import record_file
from longtake.ingest.sources.probing import probe
from longtake.query.reading.windows import whole_window
from longtake.query.scenes.reader import SceneReader
from tests.support.fakes import fake_models


def memory_archive():
    """Return an archive that, like a folder's, caches no record, so tests can count reads."""
    with (
        patch.object(buckets, "open_bucket", lambda *_: MemoryStore()),
        patch.object(archive, "_RECORDS_CACHED", 0),
    ):
        return archive.Archive("s3://memory")


class CutFile:
    """A clip store that only lists what ingest gives it."""

    def __init__(self):
        self.clips, self._ending = [], None

    def add(self, clip, video):
        self.clips.append((clip, video))
        return True

    def last(self):
        return self.clips[-1][0] if self.clips else None

    def count(self):
        return len(self.clips)

    def finish(self, ending):
        self._ending = ending

    def ending(self):
        return self._ending


@lru_cache(4)
def cut_file(path, _modified, clip_seconds):
    """Probe and cut a file once, for all the tests that record it."""
    source, cut = probe(path), CutFile()
    stream = Catalog(memory_archive()).admit(source, None, live=False, clip_seconds=clip_seconds)
    record_file(stream, path, cut, stop=threading.Event(), admit=bool)
    return source, cut


class Bench:
    def __init__(self, folder, *, on_disk=False):
        self.archive = archive.Archive(folder / "archive") if on_disk else memory_archive()
        self.clips = ArchiveClipSource(self.archive)
        self.index = EmbeddedIndex(folder / "index")
        self.models = fake_models()
        self.retention = Retention()
        self.catalog = Catalog(self.archive)

    def record(self, path, clip_seconds=4, *, live=False):
        """Start a new stream, and cut all of it."""
        name = f"take {len(self.catalog.streams())}"
        source, cut = cut_file(path, path.stat().st_mtime_ns, clip_seconds)
        self.stream = self.catalog.admit(source, name, live=live, clip_seconds=clip_seconds)
        self.recording = Recording(self.archive, self.stream.id)
        for clip, video in cut.clips:
            self.recording.add(clip, video)
        self.recording.finish(cut.ending())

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
