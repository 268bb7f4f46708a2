"""What each kind of watch catches, and that `watch test` catches the same."""

import io
import threading

from PIL import Image

from longtake.app import Library
from longtake.core.errors import Unavailable
from longtake.core.media.pictures import from_jpeg
from longtake.core.retry import Backoff
from longtake.query.watches import service, watcher
from tests.ingest.media import make_sound
from tests.support.fake_speech import make_talk
from tests.support.fake_text import Text, make_text_programme
from tests.support.media.newscast import make_newscast
from tests.support.media.programme import COLOURS, colour_of
from tests.support.processes import eventually
from tests.support.servers.endpoint import fails, says
from tests.support.servers.vendors import Vllm

PICTURES_ONLY = {"captions": False, "speech": False, "ocr": False}
# Red is in view over three scenes and a cutaway, and again after a long absence.
SHOTS = [("red", 3), ("green", 3), ("red", 2), ("blue", 14), ("red", 3), ("white", 17)]
SAID = [(2, "the purple elephants dance."), (18.9, "purple elephants. purple elephants.")]
TEXTS = [
    Text("Storm warning issued", 1, 4),
    Text("Storm warning issued", 16, 19),
    Text("Storm warning lifted", 33, 36),
]


def starts(alerts):
    return sorted(round(each.start) for each in alerts)


def test_each_event_is_one_alert_and_a_test_finds_the_same(library, fakes, tmp_path):
    Image.new("RGB", (2000, 1000), COLOURS["blue"]).save(picture := io.BytesIO(), "PNG")
    wanted = {
        library.add_watch("description", "something red").id: [0, 22],
        library.add_watch("description", "something yellow").id: [],
        library.add_watch("image", image=picture.getvalue()).id: [8],
        library.add_watch("phrase", "Purple Éléphants").id: [2, 19],
        library.add_watch("phrase", "elephants. dance tonight").id: [],
        library.add_watch("phrase", "storm warning").id: [1, 33],
        library.add_watch("entity", "frog").id: [3],
        library.add_watch("question", "Is there a blue whale?").id: [8],
        # The fake model would say yes to the first, and the frames suit the second.
        library.add_watch("question", "Is it raining?").id: [],
        library.add_watch("question", "Is there a white hat?").id: [],
        library.add_watch("description", "red", streams="other").id: [],
    }
    library.index(make_newscast(tmp_path / "news.mkv", SHOTS, SAID, TEXTS))

    assert {watch: starts(library.alerts(watch).alerts) for watch in wanted} == wanted
    asked = [call[2] for call in fakes.models.vlm.calls if "yes or no" in call[1]]
    assert sorted(asked) == ["Is there a blue whale?", "Is there a white hat?"]
    alerts = library.alerts().alerts
    for watch in wanted:
        tried = library.test_watch(watch=watch).alerts
        raised = sorted((each for each in alerts if each.watch == watch), key=lambda e: e.time)
        assert [e.model_dump(exclude={"raised"}) for e in tried] == [
            e.model_dump(exclude={"raised"}) for e in raised
        ]
    assert library.alerts().alerts == alerts
    assert {'on screen: "Storm warning lifted"', 'said: "the purple elephants dance."'} <= {
        each.evidence for each in alerts
    }
    (image,) = [each for each in alerts if each.kind == "image"]
    assert image.picture == f"/v1/streams/news/frame?time={image.time}"
    assert colour_of(from_jpeg(library.frame("news", image.time))) == "blue"

    assert starts(library.test_watch("description", "red", since=10).alerts) == [22]
    assert starts(library.test_watch("phrase", "storm", until=30).alerts) == [1]
    limited = library.test_watch("description", "red", limit=1)
    assert (starts(limited.alerts), limited.more) == ([0], True)
    library.rename_entity("news", "swan", "Odette Blanc")
    assert starts(library.test_watch("entity", "odette").alerts) == [25]


def test_an_alert_does_not_start_before_the_range_that_is_tested(indexed):
    assert starts(indexed.test_watch("description", "yellow", since=14.6).alerts) == [15]


def test_an_alert_quotes_from_near_its_match(library, tmp_path):
    sentence = "the quick brown fox jumps over the lazy dog and then sings near the moon tonight."
    library.index(make_talk(tmp_path / "a.mp4", [(0.5, sentence)], [("red", 8)]), ocr=False)
    (alert,) = library.test_watch("phrase", "moon").alerts
    assert alert.evidence == 'said: "\u2026then sings near the moon tonight."'


def test_a_text_that_was_first_misread_fires_once_it_is_read_right(library, tmp_path):
    titles = [Text("olephants dream", 7, 10), Text("elephants dream", 10, 24)]
    right, absent = (library.add_watch("phrase", e).id for e in ("elephants dream", "elephant"))
    library.index(make_text_programme(tmp_path / "film.mp4", titles, [("red", 25)]), captions=False)
    assert [scene.text for scene in library.scenes("film").scenes] == ["olephants dream"]
    (alert,) = library.alerts(right).alerts
    assert (alert.start, alert.evidence) == (7, 'on screen: "elephants dream"')
    assert library.alerts(absent).alerts == []


def test_an_entity_is_caught_though_its_name_comes_after_its_caption(library, tmp_path):
    library.add_watch("entity", "Ada")
    strap = Text("Ada Okafor\nMarine biologist", 2.5, 5.5)
    talk = make_text_programme(tmp_path / "talk.mp4", [strap], [("red", 2), ("blue", 4)])
    library.index(talk, ocr=False)
    assert library.alerts().alerts == []
    library.index(talk)
    assert starts(library.alerts().alerts) == [2]


def test_a_question_says_that_it_passed_over_sound_alone(library, tmp_path):
    library.add_watch("question", "Is it calm?")
    library.index(make_sound(tmp_path / "radio.flac"), **PICTURES_ONLY)
    (watch,) = library.watches().watches
    assert watch.notes == ["0:00-0:10 of 'radio' was not checked: it has only sound"]
    library.remove("radio")
    assert library.watches().watches[0].notes == []


def test_a_slow_question_holds_up_its_stream_and_no_other_watch(remote_models, endpoint, tmp_path):
    library, release = remote_models, threading.Event()

    def answer(call):
        release.wait(60)
        yes = "fox" in call.data["speech"]
        return says({"observation": "A fox is mentioned.", "yes": yes, "picture": 1})

    endpoint.rule = answer
    question = library.add_watch("question", "Does anyone mention a fox?")
    library.add_watch("description", "blue")
    talk = make_talk(tmp_path / "talk.mkv", [(2.5, "the fox jumps.")], [("red", 2), ("blue", 3)])
    library.index(talk, captions=False, ocr=False, wait=False)
    eventually(lambda: library.stream("talk").coverage.complete and library.alerts().alerts)
    assert library.stream("talk").state == "indexing"

    release.set()
    assert library.wait("talk").state == "done"
    (alert,) = library.alerts(question.name).alerts
    assert (alert.start, alert.evidence) == (2, "A fox is mentioned.")
    assert [call.data["question"] for call in endpoint.calls] == [question.text] * 2
    assert question.text not in str(endpoint.calls[0]["messages"][0])


def test_a_question_waits_out_an_outage_and_a_restart(fakes, home, brief, monkeypatch):
    def be_down(_):
        raise Unavailable("the model is away")

    monkeypatch.setattr(service, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(watcher, "BACKOFF", Backoff(0.05, 30))
    fakes.models.vlm.before = be_down
    with Library(home) as library:
        library.add_watch("question", "Is there a blue whale?")
        info = library.index(brief, **PICTURES_ONLY)
        assert (info.state, info.problem) == ("waiting", "the model is away")
    fakes.models.vlm.before = lambda _: None
    with Library(home) as library:
        assert library.wait("brief").state == "done"
        assert starts(library.alerts().alerts) == [2]


def test_a_question_is_asked_again_with_as_many_frames_as_fit(remote_models, endpoint, programme):
    verdict = says({"observation": "It is.", "yes": True, "picture": 1})
    Vllm(endpoint, model=lambda _: verdict, most_pictures=1)
    remote_models.add_watch("question", "Is it calm?")
    assert remote_models.index(programme, **PICTURES_ONLY).state == "done"
    assert remote_models.watches().watches[0].notes == []
    assert starts(remote_models.alerts().alerts)[0] == 0
    assert sum(len(call.colours) > 1 for call in endpoint.calls) == 1


def test_a_bad_reply_costs_one_scene_and_a_test_keeps_to_its_calls(fakes, home, endpoint, brief):
    endpoint.queue = [fails(400, "the picture is refused")]
    endpoint.rule = lambda _: says({"observation": "It is.", "yes": True, "picture": 9})
    with Library(home, vlm_url=endpoint.url, vlm_model="able", ask_max_calls=1) as library:
        library.add_watch("question", "Is it calm?")
        assert library.index(brief, **PICTURES_ONLY).state == "done"
        assert starts(library.alerts().alerts) == [2]
        (note,) = library.watches().watches[0].notes
        assert note.startswith("0:00-0:02 of 'brief' was not checked")
        assert "the picture is refused" in note
        before = len(endpoint.calls)
        assert library.test_watch("question", "Is it still?").more
        assert not library.test_watch("question", "Is it still?").more
        assert len(endpoint.calls) == before + 2
