"""Which views of a face are good enough for a print, and how prints split a track."""

from dataclasses import replace

import pytest
from PIL import Image, ImageFilter

from longtake.core.schema.clips import Clip
from longtake.indexer.stages.face.identifying import identify, prints_of
from longtake.indexer.stages.face.quality import quality
from longtake.indexer.stages.face.sampling import Sample
from longtake.indexer.stages.face.tracking import track_faces
from tests.support.people.footage import portrait
from tests.support.people.models import FakeFaces

PICTURE = Image.fromarray(portrait(1))
[FACE] = FakeFaces("faces").detect(PICTURE)
CLIP = Clip(number=0, start=0, end=10, width=640, height=360, copied=True)


@pytest.mark.parametrize(
    ("picture", "face", "size"),
    [
        (PICTURE, FACE, 39),
        (PICTURE.filter(ImageFilter.GaussianBlur(14)), FACE, 96),
        (PICTURE.point(lambda level: level // 40), FACE, 96),
        (PICTURE, replace(FACE, score=0.4), 96),
        (PICTURE, replace(FACE, landmarks=[(0.45, 0.3), (0.5, 0.3), (0.51, 0.35)]), 96),
        (PICTURE, replace(FACE, landmarks=[(-0.02, 0.3), (0.04, 0.3), (0.01, 0.35)]), 96),
    ],
    ids=["small", "blurred", "dark", "doubtful", "turned", "cut off"],
)
def test_a_poor_view_has_no_quality(picture, face, size):
    assert (
        quality(picture, face, size) == 0 < quality(PICTURE, FACE, 48) < quality(PICTURE, FACE, 96)
    )


def test_a_face_that_is_found_elsewhere_while_its_track_has_lost_it_joins_that_track():
    model, pictures = FakeFaces("faces"), [PICTURE, PICTURE.rotate(0, translate=(-200, 0)), PICTURE]
    samples = [Sample(CLIP, n, n, n + 1, each, False, False) for n, each in enumerate(pictures)]
    tracks = track_faces(samples, model)
    assert list(map(len, tracks)) == [2, 1]
    [track] = identify(tracks, model, recording=None)
    assert [view.sample.time for view in track] == [0, 1, 2]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ([1, 1, 1, 1, 2, 2], [(0, 4, {1}), (4, 6, {2})]),
        ([1, 1, 1, 1, 1, 1, 1, 1, 2], [(0, 8, {1}), (8, 9, {2})]),
        ([1, 1, 7, 7, 1, 1], [(0, 6, {1})]),
    ],
    ids=["a dissolve to someone else", "at the very end", "a hand before the face"],
)
def test_prints_split_a_track_only_if_they_do_not_change_back(shown, expected):
    model, pictures = FakeFaces("faces"), (Image.fromarray(portrait(person)) for person in shown)
    samples = [Sample(CLIP, n, n, n + 1, each, False, False) for n, each in enumerate(pictures)]
    tracks = identify(track_faces(samples, model), model, recording=None)
    assert [
        (track[0].sample.start, track[-1].sample.end, {each.argmax() for each in prints_of(track)})
        for track in tracks
    ] == expected
