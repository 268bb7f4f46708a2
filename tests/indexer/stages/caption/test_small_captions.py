"""Where a small model's captioner looks for a scene's subjects."""

from dataclasses import replace

import pytest
from PIL import Image

from longtake.core.media.frames import StreamFrames
from longtake.core.media.pictures import to_jpeg
from longtake.core.models.protocols import Detection
from longtake.core.schema.scans import Keyframe, Scan, Scene
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.core.vectors import pack
from longtake.indexer.jobs.messages import CaptionJob
from longtake.indexer.jobs.results import ResultStore
from longtake.indexer.stages.caption.calls import ModelCalls
from longtake.indexer.stages.caption.caption import Captioner
from tests.support.fakes import fake_models
from tests.support.media.programme import COLOURS, colour_of

BOX = (0.3, 0.3, 0.7, 0.9)
PERSON, KITE = Detection("character", "person", BOX), Detection("object", "kite", BOX)
KEPT = {0: "red", 2: "blue", 5: "green", 8: "white"}


def caption(folder, detections, kept=KEPT):
    """Return the sightings of a scene whose first frame is captioned, and the frames looked at."""
    archive, models, looked_at = Archive(folder), fake_models(), []

    def detect(picture):
        looked_at.append(colour_of(picture))
        return detections.get(looked_at[-1], [])

    models.subjects.detect = detect
    frames = StreamFrames(Recording(archive, "s"))
    for time, colour in kept.items():
        frames.keep(time, to_jpeg(Image.new("RGB", (64, 36), COLOURS[colour])))
    scene = Scene(start=0, end=9, cut=True, novelty=1)
    job = CaptionJob(stream="s", recipe="r", scan_recipe="r", scene=scene, known=[], previous="")
    keyframe = Keyframe(time=0, until=9, vector=pack(models.frames.embed_text("red")))
    scan = Scan(model=models.frames.name, keyframes=[keyframe], changes=[], head=[], tail=[])
    calls = ModelCalls(models.vlm, ResultStore(archive, "s"))
    made = Captioner(models, frames, calls).caption(job, [scan], None)
    assert (made.time, made.brief) == (0, "A fox rests.")
    return [(each.look.time, each.kind, each.name) for each in made.sightings], looked_at


def test_a_character_in_the_captioned_frame_ends_the_search(tmp_path):
    seen, looked_at = caption(tmp_path, {"red": [PERSON], "green": [PERSON]})
    assert (seen, looked_at) == ([(0, "character", "fox")], ["red"])


def test_a_missed_character_is_found_mid_scene_and_not_given_another_frames_name(tmp_path):
    seen, looked_at = caption(tmp_path, {"green": [KITE, PERSON]})
    assert (seen, looked_at) == ([(5, "character", "person")], ["red", "green"])


def test_both_of_a_two_shot_displace_lesser_objects(tmp_path):
    seen, _ = caption(tmp_path, {"red": [KITE] * 3, "green": [PERSON] * 2})
    assert seen == [(0, "object", "fox"), *[(5, "character", "person")] * 2]


def test_an_object_that_the_caption_does_not_name_is_no_subject(tmp_path):
    seen, _ = caption(tmp_path, {"red": [PERSON, KITE, KITE, replace(PERSON)]})
    assert seen == [(0, "character", "fox"), (0, "character", "person")]


@pytest.mark.parametrize(("kept", "looks"), [({0: "red"}, ["red"]), (KEPT, ["red", "green"])])
def test_an_empty_scene_costs_at_most_one_more_look(tmp_path, kept, looks):
    assert caption(tmp_path, {}, kept) == ([], looks)
