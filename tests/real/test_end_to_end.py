import json
import re

import av
import pytest

from longtake.app import Library
from longtake.app.cli.commands.indexing import demo
from longtake.app.demo import programme
from longtake.app.demo.programme import photograph
from longtake.core.models.local.adapters import SMOLVLM2
from longtake.core.models.local.model_files import model_folder
from tests.support.processes import eventually, free_port

pytestmark = [pytest.mark.real_models, pytest.mark.timeout(1200)]


def test_the_demo_finds_and_answers_with_no_network(models, fakes, longtake, monkeypatch):
    fakes.models = models
    assert longtake("models", "pull")[1].count("is ready") == 10
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    # It plays in real time, so it is cut to a third. The cluster's tests play the whole of it.
    monkeypatch.setattr(programme, "_SHOTS", ("astronaut", "coffee", "cat", "rocket", "astronaut"))
    monkeypatch.setattr(programme, "_SHOT_SECONDS", 4)
    monkeypatch.setattr(demo, "_SEARCH_AFTER_SECONDS", 6)
    monkeypatch.setattr(demo, "_ASK_AFTER_SECONDS", 10)
    models.frames.embed_text("Load the text tower before the programme starts.")
    status, out, err = longtake("demo")
    assert status == 0, err
    coffee, answer, rocket, scenes = re.split(r"\$ longtake .*\n", out)[1:]
    assert re.match(r"programme +0:0[4-7] ", coffee.splitlines()[1])
    assert "is partial" in coffee
    assert "cat" in answer.splitlines()[0].lower()
    assert re.search(r"at 0:(0[89]|1[01])", answer)
    assert re.match(r"programme +0:1[2-5] ", rocket.splitlines()[1])
    rows = re.findall(r"^(\d:\d\d)-.*?(?:\[(e\d+) .*)?$", scenes, re.MULTILINE)
    assert [start for start, _ in rows] == ["0:00", "0:04", "0:08", "0:12", "0:16"]
    astronaut = rows[0][1]
    assert astronaut
    assert [start for start, entity in rows if entity == astronaut] == ["0:00", "0:16"]


@pytest.fixture
def real_endpoint(tmp_path):
    """`transformers serve`, with a copy of SmolVLM2 that takes each frame whole and small."""
    from transformers.cli.serve import Serve

    changes = {
        "preprocessor_config.json": {
            "do_image_splitting": False,
            "max_image_size": {"longest_edge": 256},
        },
        "processor_config.json": {"image_seq_len": 16},
    }
    (model := tmp_path / "smolvlm2").mkdir()
    for file in model_folder(SMOLVLM2).iterdir():
        if file.name in changes:
            config = json.loads(file.read_text()) | changes[file.name]
            (model / file.name).write_text(json.dumps(config))
        else:
            (model / file.name).symlink_to(file.resolve())
    port = free_port()
    server = Serve(str(model), host="127.0.0.1", port=port, dtype="float32", non_blocking=True)
    try:
        eventually(lambda: server.server.started)
        yield {"vlm_url": f"http://127.0.0.1:{port}/v1", "vlm_model": str(model)}
    finally:
        server.kill_server()


def test_a_real_endpoint_captions_and_answers(real_endpoint, models, fakes, home, tmp_path):
    fakes.models = models
    with av.open(str(tmp_path / "cat.mp4"), "w") as container:
        video = container.add_stream("libx264", 5)
        video.width, video.height = photograph("cat").size
        for _ in range(10):
            container.mux(video.encode(av.VideoFrame.from_image(photograph("cat"))))
        container.mux(video.encode())
    with Library(home, **real_endpoint, vlm_ability="small") as library:
        assert library.index(tmp_path / "cat.mp4").coverage.captioned == [(0, 2)]
        assert "cat" in library.scenes("cat").scenes[0].caption
        answer = library.ask("What animal is this?", options=["a horse", "a cat"])
    assert (answer.choice, answer.answered) == ("B", True), answer.trace
    assert answer.usage.input_tokens > 64
