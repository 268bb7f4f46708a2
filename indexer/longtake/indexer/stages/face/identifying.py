"""Embeds the best views of a shot's tracks, and by those prints splits and joins the tracks."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, combinations, pairwise

from longtake.core.media.boxes import shared_area
from longtake.core.models.protocols import FaceModel
from longtake.core.storage.recording import RecordingReader
from longtake.core.vectors import Vector
from longtake.indexer.stages.face.quality import AMPLE_SIZE, quality, size_in
from longtake.indexer.stages.face.sampling import decoded
from longtake.indexer.stages.face.tracking import LONGEST_LAPSE_SECONDS, Track, View

MAX_PRINTS = 3
# A view is not worth a print below this share of the quality of its track's best.
_WORTHWHILE = 0.6
# This few odd views, below this share of that quality, are more likely a bad angle than a stranger.
_FEW_VIEWS, _CLEARLY_POORER = 2, 0.85
# A face that is smaller than this in a keyframe is embedded from the video, if that is larger.
_SMALL_IN_KEYFRAME, _LARGER = 0.6 * AMPLE_SIZE, 1.25
_SHARP_SIDE = 1920


def identify(tracks: list[Track], model: FaceModel, recording: RecordingReader) -> list[Track]:
    """Return a shot's tracks, each of one person, with a `vector` in each of its best views."""
    _embed([view for track in tracks for view in _best_views(track)], model, recording)
    # One person can take another's place with no jump, as in a dissolve.
    mixed = [track for track in tracks if _is_mixed(track, model)]
    _embed([view for track in mixed for view in track if view.quality], model, recording)
    parts = (part for track in tracks for part in _split(track, model))
    views = list(chain(*tracks))
    people: list[Track] = []
    for part in sorted(parts, key=lambda part: part[0].sample.time):
        earlier = (track for track in people if _may_follow(track, part, views))
        same = [track for track in earlier if _likeness(track, part) >= model.same_person]
        # A face that moves fast may be found elsewhere just while its track has lost it.
        lapsed = (track for track in people if _is_in_lapse(track, part))
        same += (track for track in lapsed if _likeness(track, part) >= model.close_call)
        if track := max(same, key=partial(_likeness, part), default=None):
            track[:] = sorted([*track, *part], key=lambda view: view.sample.time)
        else:
            people.append(part)
    return people


def prints_of(track: Track) -> list[Vector]:
    """Return a track's prints, best first."""
    ranked = sorted(track, key=lambda view: -view.quality)
    return [view.vector for view in ranked if view.vector is not None][:MAX_PRINTS]


def _best_views(track: Track) -> Iterator[View]:
    """Yield the best view of each third of a track, and its ends, where a dissolve would show."""
    usable = [view for view in track if view.quality]
    usable[1:] = [view for view in usable[1:] if not view.sample.is_still]
    least = _WORTHWHILE * _best_quality(usable)
    good = [view for view in usable if view.quality >= least]
    count = min(MAX_PRINTS, len(good))
    for number in range(count):
        part = good[number * len(good) // count : (number + 1) * len(good) // count]
        yield max(part, key=lambda view: view.quality)
    yield from (*usable[:1], *usable[-1:])


def _embed(views: Iterable[View], model: FaceModel, recording: RecordingReader) -> None:
    views = [view for view in dict.fromkeys(views) if view.vector is None]
    small = [(view.sample.clip, view.sample.time) for view in views if _needs_video(view)]
    sharp = decoded(recording, small, _SHARP_SIDE)
    for view in views:
        picture = sharp.get(view.sample.time, view.sample.picture)
        if quality(picture, view.face, size_in(view.face, picture, max(picture.size))):
            view.vector = model.embed(picture, view.face)


def _needs_video(view: View) -> bool:
    picture = view.sample.picture
    size = size_in(view.face, picture, max(picture.size))
    return size < _SMALL_IN_KEYFRAME and view.size >= _LARGER * size


def _vectors(views: Sequence[View]) -> list[Vector]:
    return [view.vector for view in views if view.vector is not None]


def _is_mixed(track: Track, model: FaceModel) -> bool:
    return any(one @ other < model.close_call for one, other in combinations(_vectors(track), 2))


def _split(track: Track, model: FaceModel) -> list[Track]:
    """Cut a track where its prints change to another person's, and do not change back."""
    parts: list[Track] = [[]]
    for view in track:
        if view.vector is not None and _vectors(parts[-1]):
            alike = (n for n, p in enumerate(parts) if _likeness(p, [view]) >= model.close_call)
            if (last := max(alike, default=None)) is None:
                parts.append([])
            else:
                # The views in between were of the same face, hidden or turned.
                parts[last:] = [[*parts[last], *_without_prints(chain(*parts[last + 1 :]))]]
        parts[-1].append(view)
    # Poor views at either end may be so too. They are given to nobody, and start no new person.
    least = _CLEARLY_POORER * _best_quality(track)
    return [
        _without_prints(part) if len(part) <= _FEW_VIEWS and _best_quality(part) < least else part
        for part in parts
    ]


def _best_quality(views: Iterable[View]) -> float:
    return max((view.quality for view in views), default=0)


def _without_prints(views: Iterable[View]) -> Track:
    return [View(view.sample, view.face) for view in views]


def _likeness(one: Track, other: Track) -> float:
    """Return the mean similarity of two tracks' prints, or -1 if either has none."""
    scores = [float(a @ b) for a in _vectors(one) for b in _vectors(other)]
    return sum(scores) / len(scores) if scores else -1


def _is_in_lapse(track: Track, other: Track) -> bool:
    """Say whether another track lies wholly between two views of a track."""
    first, last = other[0].sample.time, other[-1].sample.time
    return any(a.sample.time < first and last < b.sample.time for a, b in pairwise(track))


def _may_follow(track: Track, later: Track, views: list[View]) -> bool:
    """Say whether a track begins soon after another, with no other face in its place meanwhile."""
    last, first = track[-1], later[0]
    between = (view for view in views if last.sample.time < view.sample.time < first.sample.time)
    return 0 <= first.sample.start - last.sample.end <= LONGEST_LAPSE_SECONDS and not any(
        shared_area(view.face.box, first.face.box) for view in between
    )
