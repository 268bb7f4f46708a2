import re

import av
import httpx2
import pytest

from longtake.app import Library
from longtake.app.demo.programme import photograph
from longtake.core.models.local.adapters import SMOLVLM2
from longtake.core.models.local.hub import model_folder
from tests.support.processes import eventually, free_port, running

pytestmark = [pytest.mark.real_models, pytest.mark.timeout(1200)]


def test_the_demo_finds_and_answers():
    with running("models", "pull", module="longtake.app") as pull:
        assert pull.communicate()[0].count("is ready") == 7
    with running("demo", module="longtake.app", HF_HUB_OFFLINE=1) as demo:
        out, err = demo.communicate()
    assert demo.returncode == 0, err
    coffee, answer, rocket, scenes = re.split(r"\$ longtake .*\n", out)[1:]
    assert re.match(r"programme +0:(09|1[0-7]) ", coffee.splitlines()[1])
    assert "is partial" in coffee
    assert "cat" in answer.splitlines()[0].lower()
    assert re.search(r"at 0:(1[89]|2[0-6])", answer)
    assert re.match(r"programme +0:(4[5-9]|5[0-3]) ", rocket.splitlines()[1])
    rows = re.findall(r"^(\d:\d\d)-.*?(?:\[(e\d+) .*)?$", scenes, re.MULTILINE)
    assert [start for start, _ in rows] == ["0:00", "0:09", "0:18", "0:27", "0:36", "0:45", "0:54"]
    astronaut = rows[0][1]
    assert astronaut
    assert [start for start, entity in rows if entity == astronaut] == ["0:00", "0:54"]


@pytest.fixture
def real_endpoint(tmp_path):
    """`transformers serve`, with a copy of SmolVLM2 that does not cut each frame into tiles."""
    model = tmp_path / "smolvlm2"
    model.mkdir()
    for file in model_folder(SMOLVLM2).iterdir():
        if file.name == "preprocessor_config.json":
            whole = re.sub(r'("do_image_splitting": )true', r"\1false", file.read_text())
            (model / file.name).write_text(whole)
        else:
            (model / file.name).symlink_to(file.resolve())
    port = free_port()
    arguments = ("serve", model, "--host", "127.0.0.1", "--port", port, "--dtype", "float32")
    with running(*arguments, module="transformers.cli.transformers", HF_HUB_OFFLINE=1) as server:

        def is_up():
            assert server.poll() is None, server.stderr.read()
            try:
                return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success
            except httpx2.TransportError:
                return False

        eventually(is_up, 300)
        yield {"vlm_url": f"http://127.0.0.1:{port}/v1", "vlm_model": str(model)}


def test_a_real_endpoint_captions_and_answers(real_endpoint, home, tmp_path):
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
    assert (answer.choice, answer.answered) == ("B", True)
    assert answer.usage.input_tokens > 64
