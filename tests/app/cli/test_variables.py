import pytest

from longtake.core.config.loading import load_settings
from longtake.core.config.settings import Settings
from longtake.core.errors import InputError


@pytest.mark.parametrize("read", [load_settings, Settings])
def test_variables_are_read_in_any_case_with_lists_as_json(read, monkeypatch):
    monkeypatch.setenv("longtake_clip_seconds", "2")
    monkeypatch.setenv("LONGTAKE_FRAMES_PER_CALL", "")
    monkeypatch.setenv("LONGTAKE_SOURCE_HOSTS", '["a", "b"]')
    monkeypatch.setenv("LONGTAKE_STREAMS", '[{"name": "door", "url": "rtsp://b/c"}]')
    settings = read()
    assert (settings.clip_seconds, settings.frames_per_call) == (2, None)
    assert (settings.source_hosts, settings.streams[0].name) == (["a", "b"], "door")
    assert read(clip_seconds=3).clip_seconds == 3


def test_a_list_that_is_not_json_is_explained_and_not_quoted(monkeypatch):
    monkeypatch.setenv("LONGTAKE_STREAMS", "rtsp://me:secret@b/c")
    with pytest.raises(InputError, match=r"LONGTAKE_STREAMS.*write a list as") as refusal:
        load_settings()
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("given", [{"qdrant_collection": "a" * 201}, {"clip_second": 2}])
def test_too_long_a_collection_and_an_unknown_setting_are_refused(given):
    with pytest.raises(InputError, match=next(iter(given))):
        load_settings(**given)
