"""Whatever coverage calls done can be found, and stopping changes nothing, on random sources."""

import io
import threading
from hashlib import sha256
from random import Random

import av
import pytest

from longtake.app import Library
from longtake.core import ranges
from longtake.core.errors import Stopped
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from tests.support.fakes import CREATURES
from tests.support.media.random_sources import make_source
from tests.support.processes import eventually

STAGES = {"speech": "speech", "ocr": "text", "captions": "caption"}
LISTS = {"visual": "searchable", "speech": "heard", "text": "read", "caption": "captioned"}
# Sound is placed to within a packet or two.
SLACK = 0.25


def searches_for(fact):
    if fact.signal == "visual":
        return [("visual", fact.text), ("caption", CREATURES[fact.text])]
    return [] if fact.signal == "voice" else [(fact.signal, f'"{fact.text}"')]


def check_what_is_done(library, source, random):
    """Look for each fact in a random range that holds it, and return how many were there."""
    found = 0
    heard = library.stream("source").coverage.heard
    for fact in source.facts:
        assert fact.signal != "voice" or not ranges.covers(heard, fact.start, fact.end), fact
        for signal, query in searches_for(fact):
            since = random.choice([None, max(0, fact.start - random.uniform(SLACK, 5))])
            until = random.choice([None, fact.end + random.uniform(SLACK, 5)])
            result = library.search(query, signals=[signal], since=since, until=until)
            done = getattr(result.coverage[0], LISTS[signal])
            if not ranges.covers(done, fact.start, fact.end - SLACK):
                continue
            hits = [hit for hit in result.hits if not hit.weak]
            where = (signal, fact, since, until, result)
            assert hits, where
            assert all(fact.start - SLACK <= hit.time <= fact.end + SLACK for hit in hits), where
            if signal == "speech":
                (hit,) = hits
                assert hit.start - SLACK <= fact.start < fact.end <= hit.end + SLACK, where
                later = library.search(query, signals=[signal], since=fact.end + SLACK)
                assert all(each.weak for each in later.hits), where
            found += 1
    return found


def stored(home):
    """Return the time and a hash of every decoded frame, of picture and of sound."""
    archive = Archive(home / "archive")
    (stream,) = Catalog(archive).streams()
    recording, frames = Recording(archive, stream.id), []
    for clip in map(recording.clip, range(recording.count())):
        with av.open(io.BytesIO(recording.video(clip))) as container:
            frames += [
                (round(clip.start + frame.time, 3), sha256(frame.to_ndarray().tobytes()).digest())
                for frame in container.decode()
            ]
    return frames


def described(library):
    return [
        (each.start, each.end, each.cut, each.caption, each.speech, each.text)
        for each in library.scenes("source").scenes
    ]


@pytest.fixture
def interrupt(monkeypatch):
    """Make ingest stop where it would store a given clip, and return the event that says it has."""
    add, wanted = Recording.add, {}

    def add_or_stop(recording, clip, video):
        if reached := wanted.pop(clip.number, None):
            reached.set()
            raise Stopped("the test stopped it")
        return add(recording, clip, video)

    monkeypatch.setattr(Recording, "add", add_or_stop)
    return lambda number: wanted.setdefault(number, threading.Event())


# Between them these have a file and playlists, a missing segment, a dub, a wordless voice, each
# kind of track, and both lengths of clip and of GOP.
@pytest.mark.parametrize("seed", [4, 5, 6])
def test_what_is_done_is_found_and_a_resumed_run_is_an_undisturbed_one(
    fakes, tmp_path, interrupt, seed
):
    random = Random(seed)
    source = make_source(tmp_path, random)
    clip_seconds = random.choice([2, 4])
    everything = sum(len(searches_for(fact)) for fact in source.facts)
    with Library(tmp_path / "undisturbed", clip_seconds=clip_seconds) as library:
        info = library.index(source.path)
        assert check_what_is_done(library, source, random) == everything
        mumbles = any(fact.signal == "voice" for fact in source.facts)
        assert info.coverage.whole == (not (source.has_dub or source.missing or mumbles))
        assert source.has_dub == any(note.kind == "sound_track" for note in info.coverage.notes)
        scenes = described(library)

    stages = {stage: random.random() < 0.6 for stage in STAGES}
    for number in sorted(random.sample(range(1, source.seconds // clip_seconds - 1), 2)):
        with Library(tmp_path / "resumed", clip_seconds=clip_seconds) as library:
            reached = interrupt(number)
            library.index(source.path, wait=False, **stages)
            assert reached.wait(90)
            if random.random() < 0.7:
                eventually(
                    lambda: (e := library.stream("source").coverage).searchable == e.recorded
                )
            assert not library.stop("source").coverage.whole
            check_what_is_done(library, source, random)
    with Library(tmp_path / "resumed") as library:
        coverage = library.index(source.path, **stages).coverage
        assert set(coverage.off) == {
            signal for stage, signal in STAGES.items() if not stages[stage]
        }
        assert [signal for signal in coverage.off if getattr(coverage, LISTS[signal])] == []
        check_what_is_done(library, source, random)
        library.index(source.path)
        assert check_what_is_done(library, source, random) == everything
        assert described(library) == scenes
    assert stored(tmp_path / "resumed") == stored(tmp_path / "undisturbed")
