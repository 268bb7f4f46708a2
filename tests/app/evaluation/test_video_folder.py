import pytest

from longtake.app.evaluation.videos import VideoFolder
from longtake.core.errors import InputError


@pytest.fixture
def folder(tmp_path):
    names = "0101/7001.mp4 data/sEa.MKV a/twin.mp4 b/twin.mp4 frames/v1.2/1.jpg both.mp4 both/1.jpg"
    for name in [*names.split(), "../outside.mp4", "../away/far.mp4", "data/sEa.srt"]:
        (path := tmp_path / "videos" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    (tmp_path / "videos/link").symlink_to(tmp_path / "away")
    return VideoFolder(tmp_path / "videos", pytest.fail)


def test_a_video_is_found_at_any_depth_and_in_any_container(folder):
    for name, found in {
        "7001": "0101/7001.mp4",
        "sEa.mp4": "data/sEa.MKV",
        "b\\twin.mp4": "b/twin.mp4",
        f"{folder.root}/a/twin.mp4": "a/twin.mp4",
        "v1.2.mp4": "frames/v1.2",
        "both.mp4": "both.mp4",
        "set/both.mp4": "both.mp4",
    }.items():
        assert folder.video(name) == folder.root / found


def test_a_namesake_is_never_taken_for_the_video(folder):
    for name, message in {
        "twin": "could be",
        "c/twin.mp4": "not under",
        "sea": "not under",
    }.items():
        with pytest.raises(InputError, match=message):
            folder.video(name)


def test_a_name_does_not_reach_outside(folder, tmp_path):
    outside = (
        "../outside.mp4",
        "a/../../outside.mp4",
        "..\\outside.mp4",
        f"{tmp_path}/outside.mp4",
    )
    for name in (*outside, "link/far.mp4", "..", ".", "~/outside.mp4", "a\0.mp4"):
        with pytest.raises(InputError, match=r"not inside|not under"):
            folder.video(name)
    with pytest.raises(InputError, match="not inside"):
        folder.file("../outside.mp4")
