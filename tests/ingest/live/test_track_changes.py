import pytest

from longtake.ingest.formats.mpegts import MpegTsTables
from longtake.ingest.live.opener import TrackChangeSplitter
from tests.ingest.media import make_video
from tests.ingest.mixed import multiplex, picture_track, sound_track


def parts_of(content, size):
    programmes = TrackChangeSplitter(content[at : at + size] for at in range(0, len(content), size))
    parts = []
    while programmes.has_more:
        parts.append(b"".join(programmes.until_a_change()))
    return parts


@pytest.mark.parametrize("size", [1, 187, 188, 1316, 10**6])
def test_only_a_change_of_tracks_divides_it_however_it_comes(tmp_path, size):
    mute = make_video(tmp_path / "a.ts", range(20)).read_bytes()
    loud = make_video(tmp_path / "b.ts", range(20), audio="mp2").read_bytes()
    first, second = parts_of(mute + mute + loud, size)
    # The service table and the association come before the map that shows the change.
    assert (first, second) == (mute + mute + loud[: 2 * 188], loud[188:])


def test_another_format_comes_through_whole(tmp_path):
    content = make_video(tmp_path / "a.mkv", audio="aac").read_bytes()
    assert parts_of(content, 1000) == [content]


def test_a_change_in_another_programme_does_not_divide_it(tmp_path):
    ours, sound = [picture_track(tmp_path)], sound_track(tmp_path, 1)
    before = multiplex(tmp_path / "a.ts", {"One": ours, "Two": [sound]}).read_bytes()
    after = multiplex(tmp_path / "b.ts", {"One": ours, "Two": [sound, sound]}).read_bytes()
    (_, one), *_ = MpegTsTables().read(before)
    programmes = TrackChangeSplitter(iter([before, after]))
    chunks = filter(None, programmes.until_a_change())
    opening = next(chunks)
    programmes.followed = one

    assert opening + b"".join(chunks) == before + after
    assert len(parts_of(before + after, 10**6)) == 2
