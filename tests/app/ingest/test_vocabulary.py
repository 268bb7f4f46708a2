"""A user's vocabulary, from each way of giving it to the words that are found."""

from dataclasses import replace

import httpx2
import pytest

from longtake.app import InputError, Library
from longtake.core.errors import Unavailable
from longtake.indexer.stages.speech.stage import SpeechStage
from tests.support.fake_speech import FakeListener, make_talk
from tests.support.said import speech_in

LIGHT = {"captions": False, "ocr": False}


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    path = tmp_path_factory.mktemp("talk") / "talk.mp4"
    return make_talk(path, [(1, "hello Ada and Boris")], [("red", 5)])


def test_a_streams_terms_stay_until_they_are_replaced(library, talk, fakes):
    library.index(talk, vocabulary="Áda", **LIGHT)
    assert speech_in(library) == "hello Áda and Boris"
    calls = len(fakes.models.speech.calls)
    assert library.index(talk, **LIGHT).already_indexed
    assert library.index(talk, vocabulary=["Áda"], **LIGHT).already_indexed
    library.retry("talk")
    library.reindex()
    assert (speech_in(library), len(fakes.models.speech.calls)) == ("hello Áda and Boris", calls)
    library.index(talk, vocabulary="Borís", **LIGHT)
    assert speech_in(library) == "hello Ada and Borís"
    library.index(talk, vocabulary=[], **LIGHT)
    assert speech_in(library) == "hello Ada and Boris"


def test_the_setting_adds_to_a_streams_terms_at_retry(fakes, home, talk):
    with Library(home) as library:
        library.index(talk, vocabulary="Áda", **LIGHT)
    with Library(home, vocabulary="Borís, ADA") as library:
        assert speech_in(library) == "hello Áda and Boris"
        library.retry("talk")
        assert speech_in(library) == "hello Áda and Borís"
        library.remove("talk")
    assert not list(home.rglob("vocabulary/*"))


def test_the_command_takes_terms_and_files_and_logs_neither(longtake, talk, tmp_path, monkeypatch):
    monkeypatch.setenv("LONGTAKE_LOG_LEVEL", "debug")
    (names := tmp_path / "names.txt").write_text("Borís\n", "utf-16")
    terms = "--vocabulary", "Áda, Zebedee", "--vocabulary", names
    status, out, err = longtake("index", talk, "--no-captions", "--no-ocr", *terms)
    assert (status, "Zebedee" in out + err) == (0, False)
    assert "hello Áda and Borís" in longtake("search", "hello", "--in", "speech")[1]
    status, _, err = longtake("index", talk, "--vocabulary", tmp_path / "absent.txt")
    assert (status, "cannot read" in err) == (2, True)


def test_http_takes_the_longest_list_with_an_upload_and_reads_no_file(
    library, home, talk, tmp_path
):
    library.streams()
    address, token = ((home / name).read_text().strip() for name in ("address", "token"))
    longest = ["Áda", *(f"ééééé{chr(0x4E00 + number)}é" for number in range(999))]
    with Library(url=address, token=token) as remote:
        remote.index(talk, vocabulary=longest, **LIGHT)
        with pytest.raises(InputError, match="1,001 terms"):
            remote.index(talk, vocabulary=[*longest, "Boris"])
    assert speech_in(library) == "hello Áda and Boris"
    (names := tmp_path / "names.txt").write_text("Borís")
    http = httpx2.Client(base_url=address, headers={"Authorization": f"Bearer {token}"})
    with http:
        options = {"filename": "talk.mp4", "vocabulary": f"{str(names)[-50:]}\nHELLO", **LIGHT}
        http.post("/v1/uploads", params=options, content=talk.read_bytes()).raise_for_status()
        refused = http.post("/v1/streams", json={"source": str(talk), "vocabulary": "a" * 61})
    library.wait("talk")
    assert speech_in(library) == "HELLO Ada and Boris"
    assert (refused.status_code, "61 characters" in refused.text) == (400, True)


def test_a_lost_vocabulary_fails_its_windows_and_retry_stores_it_again(
    library, talk, home, monkeypatch
):
    run = SpeechStage.run

    def after_a_loss(*given):
        (stored,) = (path for path in home.rglob("vocabulary/*") if path.stem != "own")
        stored.write_text("Boris")
        return run(*given)

    with monkeypatch.context() as patch:
        patch.setattr(SpeechStage, "run", after_a_loss)
        assert "vocabulary is missing" in library.index(talk, vocabulary="Áda", **LIGHT).problem
    library.retry("talk")
    assert speech_in(library) == "hello Áda and Boris"


@pytest.mark.parametrize(
    ("model", "version", "goes_on"), [("base", 2, True), ("tiny", 2, False), ("small", 3, True)]
)
def test_an_unfinished_stream_goes_on_with_a_new_default_model_or_vocabulary(
    fakes, home, talk, monkeypatch, impatient, model, version, goes_on
):
    def down(*_, **__):
        raise Unavailable("the model is down")

    fakes.models = replace(fakes.models, speech=FakeListener(model))
    with monkeypatch.context() as patch, Library(home) as library:
        patch.setattr(SpeechStage, "version", version)
        patch.setattr(FakeListener, "transcribe", down)
        assert library.index(talk, vocabulary="Áda", **LIGHT).state == "waiting"
    fakes.models = replace(fakes.models, speech=FakeListener("small"))
    with Library(home, vocabulary="Borís") as library:
        library.streams()
        library._connection.owner.runtime.resume_unfinished()
        assert library.wait("talk").state == ("done" if goes_on else "stopped")
        assert speech_in(library) == ("hello Áda and Boris" if goes_on else "")
