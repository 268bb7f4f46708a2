"""What an able model is shown of a scene, and what is made of its reply."""

from dataclasses import replace

import pytest
from PIL import Image

from longtake.core.errors import LimitLearned
from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import to_jpeg
from longtake.core.models.protocols import Detection
from longtake.core.schema.captions import FrameRegion
from longtake.core.schema.scans import Scene
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.core.storage.transcript import SpanTranscript
from longtake.indexer.jobs.messages import CaptionJob, KnownEntity
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.caption.calls import ModelCalls
from longtake.indexer.stages.caption.caption import Captioner
from tests.support.able_replies import subject
from tests.support.fakes import FakeVlm, fake_models

WHOLE = (0, 0, 1, 1)


class AbleModel(FakeVlm):
    """Gives one reply. A call over its `limits` makes it report those, as the real client does."""

    ability = "full"
    max_pictures = 16
    limits = None

    def __init__(self):
        super().__init__("able")
        self.requests, self.reply = [], {"subjects": [], "brief": "Nothing.", "details": ""}

    def generate_json(self, request, form):
        self.requests.append(request)
        if self.limits and len(request.pictures) > self.limits[0]:
            self.max_pictures, self.max_characters = self.limits
            raise LimitLearned("too large")
        return form.model_validate(self.reply)


class Shot:
    def __init__(self, folder):
        self.archive, self.vlm = Archive(folder), AbleModel()
        self.models = replace(fake_models(), vlm=self.vlm)
        self.frames = StreamFrames(Recording(self.archive, "s"))

    def film(self, seconds, *, step, start=100, only=None):
        """Keep a frame a second, with a ticker, and a small figure that moves by `step` pixels."""
        for second in range(seconds):
            picture = Image.new("RGB", (768, 432), "grey")
            picture.paste("white", (second * 24, 400, second * 24 + 100, 425))
            if only in (None, second):
                picture.paste("black", (second * step, 200, second * step + 24, 260))
            self.frames.keep(start + second, to_jpeg(picture))
        self.scene = Scene(start=start, end=start + seconds, cut=True, novelty=1)
        return self

    def caption(self, known=(), words=None):
        ids = {"stream": "s", "recipe": "r", "scan_recipe": "r"}
        job = CaptionJob(**ids, scene=self.scene, known=list(known), previous="")
        calls = ModelCalls(self.vlm, ResultStore(self.archive, "s"))
        captioner = Captioner(self.models, self.frames, calls)
        self.frames.keep((self.scene.start + self.scene.end) / 2, self.frames.at(self.scene.start))
        return captioner.caption(job, [], words)


@pytest.fixture
def shot(tmp_path):
    return Shot(tmp_path)


def known(number, time=100):
    look = FrameRegion(time=time, box=WHOLE)
    return KnownEntity(id=f"e{number}", name=f"fox {number}", description="Red. " * 50, look=look)


@pytest.mark.parametrize(
    ("seconds", "step", "frames"), [(28, 0, 1), (1, 24, 1), (6, 24, 3), (28, 24, 10)]
)
def test_a_scene_gets_more_frames_only_if_it_is_long_and_changes(shot, seconds, step, frames):
    shot.film(seconds, step=step).caption()
    (request,) = shot.vlm.requests
    assert len(request.pictures) == len(request.labels) == frames


def test_what_passes_through_is_shown_and_the_empty_view_only_once(shot):
    shot.film(28, step=0, only=7).caption()
    labels = shot.vlm.requests[0].labels
    assert labels == ["Frame 1, at 0.0 s and again at 9.0 s:", "Frame 2, at 7.0 s:"]


def test_a_call_that_was_too_large_is_planned_again_to_fit(shot):
    shot.vlm.limits = 2, 9000
    words = SpanTranscript("Talk. " * 2000, ["SMALL PRINT " * 2000], 0)
    made = shot.film(28, step=24).caption([known(n) for n in range(1, 9)], words)
    large, fitted = shot.vlm.requests
    assert (made.brief, len(large.pictures), len(fitted.pictures)) == ("Nothing.", 11, 2)
    assert len(large.data) <= 4000
    assert len(fitted.instructions + fitted.data) <= 3000
    assert all(part in fitted.data for part in ("fox 1", "Talk.", "SMALL PRINT"))


def test_a_model_whose_limits_never_settle_fails_the_scene(shot):
    def refuse(*_):
        raise LimitLearned("too large")

    shot.vlm.generate_json = refuse
    with pytest.raises(LimitLearned):
        shot.film(2, step=0).caption()


def test_a_number_keeps_its_meaning_when_the_job_is_repeated_with_other_entities(shot):
    shot.vlm.reply["subjects"] = [subject("fox", known=2), subject("cub", known=7)]
    first = shot.film(2, step=0).caption([known(4), known(5), known(6, time=1)])
    assert [seen.recognised for seen in first.sightings] == ["e5", ""]
    assert first.sightings[0].pictured == ["e4", "e5"], "the third one's frame has expired"
    assert shot.caption([known(1), known(2)]) == first
    assert len(shot.vlm.requests) == 1


def test_a_subject_gets_the_detection_that_fits_its_box_or_else_its_own(shot):
    left, right = (0.1, 0.1, 0.4, 0.9), (0.45, 0.1, 0.7, 0.9)
    found = [Detection("character", "person", left), Detection("object", "toilet", right)]
    shot.models.subjects.detect = lambda _: list(found)
    shot.vlm.reply["subjects"] = [
        subject("robot", left=450, top=50, right=950, bottom=800),
        subject("apple", kind="object", left=100, top=100, right=200, bottom=200),
        subject("man", kind="person", left=0.1, top=0.2, right=0.4, bottom=0.9),
        subject("ghost", left=0, top=0, right=0, bottom=0),
    ]
    sightings = shot.film(2, step=0).caption().sightings
    widened, own = (0.45, 0.05, 0.95, 0.9), (0.1, 0.1, 0.2, 0.2)
    assert [seen.look.box for seen in sightings] == [widened, own, left, WHOLE]
    assert [seen.clarity is None for seen in sightings] == [False, False, False, True]
    assert [bool(seen.colours) for seen in sightings] == [False, False, True, False]


@pytest.mark.parametrize(
    ("name", "on_screen", "called", "brief"),
    [
        ("Ada Okafor", "", "unnamed person", "We see an unnamed person."),
        ("Ada", "ADA OKAFOR", "unnamed person", "We see Ada."),
        ("Woman In Red", "", "Woman In Red", "We see Woman In Red."),
        ("man in Yale cap", "", "man in Yale cap", "We see man in Yale cap."),
    ],
)
def test_a_model_names_no_person(shot, name, on_screen, called, brief):
    shot.vlm.reply |= {"subjects": [subject(name, kind="person")], "brief": f"We see {name}."}
    made = shot.film(2, step=0).caption(words=SpanTranscript("", [on_screen], 0))
    assert (made.sightings[0].name, made.brief) == (called, brief)
