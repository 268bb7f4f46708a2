"""Each kind of file in the archive, damaged or missing in turn. The fault stays in its stream."""

import pytest

from longtake.app import Library, LongtakeError
from tests.support.fake_speech import make_talk
from tests.support.libraries import copy_library, shared_library

# Where it lies in the stream's folder, and which of the files there it is.
NEEDED = {
    "first manifest": ("clips/*/*.json", 0),
    "middle manifest": ("clips/*/*.json", 1),
    "last manifest": ("clips/*/*.json", -1),
    "ending": ("ending.json", 0),
    "first entry": ("journal/*/*.json", 0),
    "middle entry": ("journal/*/*.json", 3),
}
# These are made again, done without, or reported as a failed range.
SPARE = {
    "keyframe": ("keyframes/*/*.jpg", 0),
    "scan": ("results/scan-*/*/*.json", 1),
    "hearing": ("results/hear-*/*/*.json", 0),
    "reading": ("results/read-*/*/*.json", 0),
    "caption": ("results/caption-*/*/*.json", 0),
    "reply": ("results/replies-*/*/*.json", 0),
    "cursor": ("watched/*.json", 0),
    "alert": ("alerts/*/*.json", 0),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Return a closed library, and the folder in its archive of the stream to be damaged."""
    folder = tmp_path_factory.mktemp("sound")
    with shared_library(folder / "home") as library:
        library.add_watch("phrase", "hello")
        shots = [("red", 4), ("green", 4), ("red", 4), ("green", 4)]
        library.index(make_talk(folder / "hurt.mp4", [(1, "hello Ada.")], shots))
        library.rename_entity("hurt", "fox", "Vixen")
        (stream,) = (folder / "home").glob("archive/streams/*")
        library.index(make_talk(folder / "other.mp4", [(0.5, "goodbye Boris.")], [("blue", 3)]))
    return folder / "home", stream.relative_to(folder / "home")


@pytest.fixture
def hurt(made, fakes, home):
    copy_library(made[0], home)
    return home / made[1]


def spoil(path, how):
    path.unlink() if how == "missing" else path.write_bytes(path.read_bytes()[:20])


def assert_the_other_works(library):
    assert library.stream("other").state == "done"
    assert "other" in [each.name for each in library.streams().streams]
    assert library.search('"goodbye Boris"').hits[0].stream == "other"
    assert library.search("blue").hits[0].stream == "other"
    assert "whale" in [each.name for each in library.entities().entities]
    library.alerts()
    for part in ("playlist.m3u8", "clips/0/media.m4s"):
        assert library._connection.call("GET", f"/streams/other/{part}")


def assert_it_can_be_removed(library, folder, name="hurt"):
    library.remove(name)
    assert [each.name for each in library.streams().streams] == ["other"]
    assert not folder.exists()


@pytest.mark.parametrize("how", ["damaged", "missing"])
@pytest.mark.parametrize("kind", NEEDED)
def test_a_stream_that_lacks_what_it_needs_is_named_and_can_be_removed(hurt, home, kind, how):
    pattern, number = NEEDED[kind]
    spoil(sorted(hurt.glob(pattern))[number], how)
    with Library(home) as library:
        assert_the_other_works(library)
        info = library.stream("hurt")
        assert (info.state, how in (info.problem or "")) == ("failed", True)
        assert not info.coverage.gaps
        assert library.retry("hurt").state in ("failed", "done")
        assert_it_can_be_removed(library, hurt)


def test_damage_that_a_reader_meets_is_remembered_and_told_beside_results(hurt, home):
    spoil(sorted(hurt.glob("clips/*/*.json"))[1], "damaged")
    with Library(home) as library, pytest.raises(LongtakeError, match="damaged"):
        library.export("hurt", home / "all.mp4")
    with Library(home) as library:
        (coverage,) = library.search("blue", streams="hurt").coverage
        assert (coverage.whole, "damaged" in coverage.remarks[0]) == (False, True)
        assert library.stream("hurt").state == "failed"


def test_missing_video_is_named(hurt, home):
    spoil(sorted(hurt.glob("clips/*/*.mkv"))[1], "missing")
    with Library(home) as library:
        assert_the_other_works(library)
        info = library.stream("hurt")
        assert (info.state, "video of clip 1 is missing" in info.problem) == ("failed", True)
        assert_it_can_be_removed(library, hurt)


@pytest.mark.parametrize("how", ["damaged", "missing"])
def test_what_can_be_made_again_is(hurt, home, how):
    for pattern, number in SPARE.values():
        spoil(sorted(hurt.glob(pattern))[number], how)
    (hurt / "snapshot.json").write_text("{")
    with Library(home) as library:
        assert_the_other_works(library)
        assert library.stream("hurt").problem == "stored results were lost"
        info = library.retry("hurt")
        assert (info.state, info.problem, info.coverage.captioned) == ("done", None, [(0, 16)])
        assert_it_can_be_removed(library, hurt)


@pytest.mark.parametrize("kind", ["edit", "checkpoint", "video", "watch"])
def test_other_damage_stays_where_it_is(hurt, home, kind):
    if kind == "checkpoint":
        (hurt / "checkpoints").mkdir()
        (hurt / "checkpoints" / f"{3:012d}").write_text("{")
    else:
        patterns = {"edit": "edits/*/*.json", "video": "clips/*/*.mkv", "watch": "*.json"}
        folder = home / "archive/watches" if kind == "watch" else hurt
        spoil(min(folder.glob(patterns[kind])), "damaged")
        (hurt / "edits/snapshot.json").unlink()
    with Library(home) as library:
        assert_the_other_works(library)
        if kind in ("edit", "checkpoint"):
            info = library.stream("hurt")
            assert (info.state, "is damaged" in (info.problem or "")) == ("failed", True)
        assert_it_can_be_removed(library, hurt)


def test_a_damaged_catalog_entry_is_named_and_can_be_removed(hurt, home):
    spoil(next(e for e in home.glob("archive/catalog/*") if hurt.name in e.read_text()), "damaged")
    with Library(home) as library:
        assert_the_other_works(library)
        (info,) = (each for each in library.streams().streams if each.name != "other")
        assert (info.state, "damaged" in info.problem) == ("failed", True)
        assert_it_can_be_removed(library, hurt, info.name)
