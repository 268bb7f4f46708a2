import pytest

from longtake.query.ask.context.footage import AskFootage
from tests.support.libraries import copy_library, shared_library
from tests.support.servers.endpoint import scripted_endpoint

_decoded = {}


@pytest.fixture(autouse=True)
def _decode_frames_once(monkeypatch):
    """Many questions look at the same frames, and no test here changes a stream's video."""
    decode = AskFootage.pictures

    def pictures(footage, window, times):
        if (key := (window.stream.id, *times)) not in _decoded:
            _decoded[key] = decode(footage, window, times)
        return _decoded[key]

    monkeypatch.setattr(AskFootage, "pictures", pictures)


@pytest.fixture(scope="session")
def able_home(tmp_path_factory, programme):
    """The folder of a closed library in which the scripted endpoint captioned the programme."""
    home = tmp_path_factory.mktemp("able")
    with (
        scripted_endpoint() as endpoint,
        shared_library(home, vlm_url=endpoint.url, vlm_model="able") as library,
    ):
        library.index(programme, speech=False, ocr=False)
    return home


@pytest.fixture
def able(remote_models, endpoint, home, able_home):
    """The programme, with the scripted endpoint as both models."""
    copy_library(able_home, home)
    assert remote_models.stream("programme").state == "done"
    endpoint.calls.clear()
    return remote_models
