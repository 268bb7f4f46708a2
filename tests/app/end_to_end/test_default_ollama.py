"""Indexing and asking on the mock of Ollama, with 4,096 tokens of context and no setting for it."""

import pytest

from longtake.app import Library
from tests.support.libraries import copy_library, shared_library
from tests.support.media.long_streams import add_scenes
from tests.support.servers.endpoint import scripted_endpoint
from tests.support.servers.vendors import Ollama
from tests.support.servers.vendors.local import INVENTED


@pytest.fixture(scope="module")
def captioned(tmp_path_factory, programme):
    home = tmp_path_factory.mktemp("ollama")
    with scripted_endpoint() as script:
        Ollama(script)
        with shared_library(home, vlm_url=script.url, vlm_model="able") as library:
            library.index(programme, speech=False, ocr=False)
    return home


@pytest.fixture
def library(fakes, home, endpoint, captioned):
    """The same library at a new address, of which nothing is known yet."""
    copy_library(captioned, home)
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as opened:
        yield opened


def test_every_scene_is_captioned_and_a_learned_limit_redoes_none(library, endpoint, programme):
    Ollama(endpoint)
    scenes = library.scenes("programme").scenes
    assert [scene.caption for scene in scenes][:2] == ["The fox rests.", "The frog rests."]
    assert all(scene.caption and INVENTED not in scene.caption for scene in scenes)
    assert library.index(programme, speech=False, ocr=False).coverage.captioned == [(0, 20)]
    assert not any(call.form for call in endpoint.calls)


@pytest.mark.parametrize(
    ("strategy", "has_tools"),
    [("agent", True), ("agent", False), ("mrvideo", True), ("hicrew", True), ("uniform", True)],
)
def test_a_question_is_answered(strategy, has_tools, library, endpoint):
    Ollama(endpoint, has_tools=has_tools)
    answer = library.ask("What colour is the frog?", strategy=strategy)
    assert answer.answered
    assert "green" in answer.answer or strategy == "uniform"
    assert [step for step in answer.trace if step.failed] == []
    assert INVENTED not in answer.model_dump_json()


@pytest.mark.parametrize("strategy", ["agent", "mrvideo"])
def test_so_is_one_about_more_scenes_than_the_context_holds(strategy, library, endpoint, home):
    Ollama(endpoint)
    assert library.stream("programme").state == "done"
    library.close()
    add_scenes(home, 300)
    with Library(home, vlm_url=endpoint.url, vlm_model="able") as longer:
        answer = longer.ask("What colour is the frog?", strategy=strategy)
    assert answer.answer == "green"
    assert [step for step in answer.trace if step.failed] == []
