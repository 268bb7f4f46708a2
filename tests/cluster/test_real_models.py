"""The whole path with nothing faked but Qdrant's server. It never skips."""

import av
import numpy as np
import pytest
from PIL import Image, ImageDraw

from longtake.app.demo import programme
from longtake.core import ranges
from longtake.core.media.sound import SAMPLE_RATE
from tests.cluster.harness import edges, new_cluster
from tests.real.test_speech import KEYS, over
from tests.support.processes import running

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.real_models,
    pytest.mark.alone,
    pytest.mark.timeout(1200),
]

HEADLINE = "Harbour closed by storm"


def test_a_live_stream_is_searched_and_asked_while_it_arrives(kafka, minio, tmp_path):
    with running("models", "pull", module="longtake.app") as pull:
        video = programme.compose(tmp_path / "programme.mp4")
        bulletin = make_bulletin(tmp_path / "bulletin.mp4")
        _, complaint = pull.communicate()
        assert pull.returncode == 0, complaint
    with new_cluster(tmp_path / "cluster", kafka, minio, "longtake.app") as cluster:
        # Five processes with models share the cores, and a heartbeat may be late.
        cluster.variables |= {"OMP_NUM_THREADS": 1, "LONGTAKE_KAFKA_SESSION_SECONDS": 15}
        with cluster.start().library() as remote:
            remote.index(bulletin, captions=False)
            said = remote.search("put the keys").hits[0]
            written = remote.search(HEADLINE).hits[0]
            remote.remove("bulletin")

            remote.index(video, realtime=True, wait=False)
            cluster.wait_for("programme", lambda info: searchable_until(info) >= 22)
            found = remote.search("a cup of coffee")
            answer = remote.ask(programme.QUESTION)
            done = cluster.wait_done("programme", 600)
            in_cluster = edges(remote, "programme")
        assert cluster.pod("caption").metric("longtake_model_tokens_total", direction="output") > 0

    assert "speech" in said.matched
    assert "put the keys" in said.quote
    assert ("text" in written.matched, written.quote) == (True, HEADLINE)
    assert 9 <= found.hits[0].time < 18
    assert "cat" in answer.answer.lower()
    for (coverage,) in (found.coverage, answer.coverage):
        assert coverage.recorded[-1][1] < done.seconds
    looked_at = ranges.union(done.coverage.read + done.coverage.unread)
    assert done.coverage.captioned == done.coverage.heard == looked_at == [(0, 63)]
    # The astronaut's badges are too small to read.
    assert ranges.covers(done.coverage.read, 10, 26)
    assert [edge[1:3] for edge in in_cluster] == [(start, start + 9) for start in range(0, 63, 9)]


def make_bulletin(path, seconds=4, rate=10):
    """A question is spoken over a headline."""
    picture = Image.new("RGB", (640, 360), "navy")
    ImageDraw.Draw(picture).text((40, 260), HEADLINE, "white", font_size=40)
    samples = over(np.zeros(seconds * SAMPLE_RATE, np.float32), 1, KEYS)
    sound = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    sound.rate, sound.pts = SAMPLE_RATE, 0
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", rate, {"preset": "ultrafast"})
        video.width, video.height = picture.size
        audio = container.add_stream("aac", SAMPLE_RATE, layout="mono")
        container.mux(audio.encode(sound) + audio.encode())
        for _ in range(seconds * rate):
            container.mux(video.encode(av.VideoFrame.from_image(picture)))
        container.mux(video.encode())
    return path


def searchable_until(info):
    return max((end for _, end in info.coverage.searchable), default=0)
