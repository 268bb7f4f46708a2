"""Runs the test of an endpoint against a real llama.cpp server that was started wrongly."""

import pytest

from tests.real.test_llama_cpp import serving

pytestmark = pytest.mark.real_models


def test_a_server_with_no_projector_is_told_to_load_one(library, tmp_path):
    with serving(tmp_path / "log") as url:
        (model,) = library.offered_models("vision", url).models
        checkup = library.test_models("vision", url=url, model=model, ability="small")
    (failed,) = (check for check in checkup.checks if not check.ok)
    assert failed.name == "vision: frames"
    assert "--mmproj" in failed.detail
