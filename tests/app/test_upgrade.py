"""A library that format 2's last version made. Its finished file is no longer there."""

import tarfile
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from longtake.app import Library
from longtake.ingest.recording import file_recorder
from tests.support.processes import eventually

# As that version reported them.
BULLETIN = [
    (0, 2, "A frog (Kermit) rests.", "Good evening from the harbour.", None),
    (2, 7, "A fox (Ada Okafor) rests.", None, "Ada Okafor Marine biologist"),
    (7, 10, "A whale (Ada Okafor) rests.", "My name is Boris.", None),
    (10, 12, "A fox (Ada Okafor) rests.", None, None),
]
CHANNEL = [
    (0, 10, "A fox (Vixen) rests.", "purple elephants dance tonight.", "Storm warning"),
    (10, 20, "A frog rests.", "the fox rests", "Storm warning"),
    (20, 32, "A whale rests.", "near the river.", "Storm warning"),
    (32, 44, "A fox (Vixen) rests.", "purple elephants dance then.", None),
]
ALERTS = [
    ("elephants", "channel", 2),
    ("fox", "bulletin", 2),
    ("fox", "channel", 0),
    ("storm", "channel", 5),
]


@pytest.fixture
def format_2(fakes, home):
    with tarfile.open(Path(__file__).with_name("libraries") / "format-2.tar.xz") as packed:
        packed.extractall(home, filter="data")
    for entry in home.glob("archive/catalog/*"):
        entry.write_text(entry.read_text().replace("/tmp/footage", str(home / "footage")))
    with Library(home) as library:
        yield library


def told(library, stream):
    return [(e.start, e.end, e.caption, e.speech, e.text) for e in library.scenes(stream).scenes]


def alerts(library):
    return sorted((e.watch_name, e.stream, int(e.time)) for e in library.alerts().alerts)


def test_format_2_opens_whole_and_retry_keeps_its_subtitles_and_names(format_2, fakes):
    library = format_2
    states = [(each.name, each.state, each.problem) for each in library.streams().streams]
    assert states == [("bulletin", "done", None), ("channel", "stopped", None)]
    assert sorted(each.name for each in library.watches().watches) == ["elephants", "fox", "storm"]
    for step in (library.streams, library.reindex, lambda: library.retry("bulletin")):
        step()
        assert (told(library, "bulletin"), told(library, "channel")) == (BULLETIN, CHANNEL[:2])
        assert alerts(library) == ALERTS
        entities = library.entities("bulletin").entities
        assert {e.name: e.appearances for e in entities} == {
            "Ada Okafor": [(2, 12)],
            "Kermit": [(0, 2)],
        }
    assert (library.stream("bulletin").state, fakes.models.vlm.calls) == ("done", [])
    assert fakes.models.frames.calls
    assert fakes.models.ocr.calls


def test_a_live_stream_of_format_2_goes_on_by_itself_and_raises_no_alert_twice(
    format_2, monkeypatch
):
    # The rest of the file is played at ten times its speed.
    fast_clock = SimpleNamespace(monotonic=lambda: 10 * time.monotonic())
    monkeypatch.setattr(file_recorder, "time", fast_clock)
    monkeypatch.setattr(file_recorder, "_BEAT_SECONDS", 0.02)
    library = format_2
    library.streams()
    library._connection.owner.runtime.resume_unfinished()

    def is_over():
        assert library.search('"the fox rests"', streams=["channel"]).hits
        return library.stream("channel").state != "indexing"

    eventually(is_over, pause=0.1)
    info = library.stream("channel")
    assert (info.state, info.problem, told(library, "channel")) == ("done", None, CHANNEL)
    assert info.coverage.heard == info.coverage.read == info.coverage.searchable == [(0, 44)]
    assert len(library.search('"storm warning"', all=True).hits) == 1
    assert alerts(library) == sorted([*ALERTS, ("elephants", "channel", 35)])


def test_people_are_recognised_in_format_2_and_its_older_stages_are_not_redone(format_2, fakes):
    bulletin, channel = format_2.recognise_all().streams
    assert (bulletin.state, bulletin.problem, channel.state) == ("done", None, "stopped")
    assert bulletin.coverage.faces == bulletin.coverage.voices == [(0, 12)]
    assert channel.coverage.faces == channel.coverage.searchable
    assert (told(format_2, "bulletin"), alerts(format_2)) == (BULLETIN, ALERTS)
    models = fakes.models
    assert models.frames.calls == models.speech.calls == models.ocr.calls == models.vlm.calls == []
