import io

import av
import httpx2
import numpy as np
import pytest

from longtake.app import InputError
from tests.ingest.media import frame_of, make_video, offset_of


def noise(number, width, height):
    return frame_of(np.random.default_rng(number).integers(0, 256, (height, width), np.uint8))


def test_a_player_is_given_no_damaged_picture(library, home, tmp_path):
    settings = {"x264": "bframes=0:cabac=0", "options": {"sc_threshold": "1000000000"}}
    path = make_video(tmp_path / "a.mp4", draw=noise, **settings)
    content, start = bytearray(path.read_bytes()), offset_of(path, 4.5) + 40
    content[start : start + 100] = b"\0\x01" * 50
    path.write_bytes(content)
    assert "damaged" in library.index(path, captions=False, speech=False, ocr=False).problem

    url, token = ((home / name).read_text().strip() for name in ("address", "token"))
    with httpx2.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
        parts = (http.get(f"{url}/v1/streams/a/clips/1/{e}") for e in ("init.mp4", "media.m4s"))
        segment = b"".join(part.content for part in parts)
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
