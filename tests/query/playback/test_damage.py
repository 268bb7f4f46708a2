import io

import av
import numpy as np
import pytest

from longtake.app import InputError
from tests.ingest.media import frame_of, make_video, offset_of
from tests.query.client import owner_client


def noise(number, width, height):
    return frame_of(np.random.default_rng(number).integers(0, 256, (height, width), np.uint8))


def test_a_player_is_given_no_damaged_picture(library, home, tmp_path):
    settings = {"x264": "bframes=0:cabac=0", "options": {"sc_threshold": "1000000000"}}
    path = make_video(tmp_path / "a.mp4", draw=noise, **settings)
    content, start = bytearray(path.read_bytes()), offset_of(path, 4.5) + 40
    content[start : start + 100] = b"\0\x01" * 50
    path.write_bytes(content)
    assert "damaged" in library.index(path, captions=False, speech=False, ocr=False).problem

    with owner_client(home, "/v1/streams/a/clips/1") as http:
        segment = http.get("init.mp4").content + http.get("media.m4s").content
    with av.open(io.BytesIO(segment)) as container:
        container.streams.video[0].thread_type = "NONE"
        frames = list(container.decode(video=0))
    assert len(frames) > 30
    assert not any(frame.is_corrupt for frame in frames)


def test_a_lost_clip_is_named_when_it_is_played_and_fails_its_stream(indexed, home):
    assert indexed.stream("programme").state == "done"
    next(home.glob("archive/streams/*/clips/*/000-*.mkv")).unlink()
    with pytest.raises(InputError, match="0:00-0:04, the video of clip 0 is missing from the"):
        indexed._connection.call("GET", "/streams/programme/clips/0/media.m4s")
    assert indexed.stream("programme").state == "failed"
