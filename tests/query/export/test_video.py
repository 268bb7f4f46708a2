from fractions import Fraction

import av
import numpy as np
import pytest

from longtake.core.errors import InputError, NotFound
from longtake.core.schema.journal import Expired, Horizon
from longtake.core.schema.progress import Progress
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.query.export.cuts import ExportCut, range_cut
from longtake.query.export.video import check_video, write_video
from longtake.query.reading.windows import Window
from tests.ingest.harness import RecordedFile
from tests.ingest.media import make_sound, make_video, number_in


def window_on(take, recording=None, **progress):
    recording = recording or take.recording
    newest = recording.last().end
    return Window(take.stream, take.archive, recording, Progress(**progress), newest, aired=False)


def spliced(folder, *parts):
    """Lay takes on one stream, each at its own start."""
    recording = Recording(Archive(folder / "spliced"), "spliced")
    for take, start in parts:
        for clip, video in zip(take.clips, take.videos, strict=True):
            times = {"start": round(clip.start + start, 3), "end": round(clip.end + start, 3)}
            recording.add(clip.model_copy(update={"number": recording.count(), **times}), video)
    return window_on(parts[0][0], recording)


class Exported:
    def __init__(self, folder, window, *spans):
        path = folder / "exported.mp4"
        write_video([range_cut(window, *span) for span in spans], path, lambda: None)
        with av.open(str(path)) as container:
            self.lengths = [float(each.duration * each.time_base) for each in container.streams]
            decoded = list(container.decode())
        self.frames = [each for each in decoded if isinstance(each, av.VideoFrame)]
        self.shown = [(round(each.time, 3), number_in(each)) for each in self.frames]
        sounds = [each for each in decoded if isinstance(each, av.AudioFrame)]
        sound = np.concatenate([each.to_ndarray()[0] for each in sounds])
        loud = sounds[0].time + np.flatnonzero(sound > 0.2) / sounds[0].rate
        self.beeps = loud[np.diff(loud, prepend=-1) > 0.1].tolist()

    def at(self, time):
        return [frame for frame in self.frames if frame.time <= time][-1]


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    path = tmp_path_factory.mktemp("film") / "film.mp4"
    return RecordedFile(make_video(path, range(60), audio="aac", beep_at=3.9), 2).run()


@pytest.mark.parametrize(
    ("span", "numbers"),
    [((1.3, 4.7), range(13, 47)), ((2, 4), range(20, 40)), ((1.95, 4.01), range(19, 41))],
)
def test_a_range_starts_and_ends_on_its_frames(tmp_path, film, span, numbers):
    start, end = span
    exported = Exported(tmp_path, window_on(film), span)
    assert exported.shown == [(round(max(0, n / 10 - start), 3), n) for n in numbers]
    assert exported.lengths == pytest.approx([end - start] * 2, abs=0.001)
    assert exported.beeps == pytest.approx([3.9 - start], abs=0.002)


def test_a_reel_plays_its_cuts_in_their_order(tmp_path, film):
    exported = Exported(tmp_path, window_on(film), (3.8, 4.3), (0, 0.2), (5.9, 99), (3.5, 4))
    numbers = [*range(38, 43), 0, 1, 59, *range(35, 40)]
    assert exported.shown == [(place / 10, number) for place, number in enumerate(numbers)]
    assert exported.beeps == pytest.approx([0.1, 1.2], abs=0.002)


def test_a_held_frame_is_held_and_a_steady_rate_stays_steady(tmp_path):
    held = RecordedFile(
        make_video(tmp_path / "held.mp4", [0, 1, 2, 15, 16, 30, 31, 32], gop=3), 1
    ).run()
    exported = Exported(tmp_path, window_on(held), (1, 2.5))
    assert (exported.shown, exported.lengths[0]) == ([(0, 2), (0.5, 3), (0.6, 4)], 1.5)

    rate = Fraction(30_000, 1001)
    ntsc = RecordedFile(make_video(tmp_path / "ntsc.mp4", range(70), rate=rate, gop=30), 1).run()
    frames = Exported(tmp_path, window_on(ntsc), (0.334, 2.002)).frames
    assert [number_in(frame) for frame in frames] == list(range(10, 60))
    assert [frame.pts * frame.time_base * rate for frame in frames] == list(range(50))


def test_gaps_sound_alone_and_other_shapes_keep_their_time(tmp_path, film):
    def take(name, **options):
        return RecordedFile(
            make_video(tmp_path / name, range(10), first_number=100, **options)
        ).run()

    radio = RecordedFile(make_sound(tmp_path / "radio.flac", seconds=6, rate=16_000)).run()
    large = take("large.mkv", size=(192, 128), codec="mpeg4", audio="ac3", beep_at=0.5)
    turned = take("turned.mp4", prepare=lambda track: track.set_display_rotation(90))
    window = spliced(tmp_path, (film, 0), (large, 8), (radio, 9), (turned, 15))
    exported = Exported(tmp_path, window, (3, None))

    assert exported.lengths == pytest.approx([13, 13], abs=0.001)
    assert {(frame.width, frame.height) for frame in exported.frames} == {(96, 64)}
    assert [number_in(exported.at(time)) for time in (2.99, 5, 5.99)] == [59, 100, 109]
    for time in (3, 4.99, 6, 11.99):
        assert exported.at(time).to_ndarray(format="rgb24").max() < 8
    assert exported.beeps == pytest.approx([0.9, 5.5, 11], abs=0.01)
    pixels = exported.at(12).to_ndarray(format="gray")
    assert pixels[:, :24].max() < 20 > pixels[:, 72:].max()
    upright = av.VideoFrame.from_ndarray(np.rot90(pixels, -1).copy(), format="gray")
    assert number_in(upright) == 100

    assert Exported(tmp_path, window, (13.5, 14.5)).beeps == pytest.approx([0.5], abs=0.002)
    (frame,) = Exported(tmp_path, window, (15, 15.1)).frames
    assert (frame.width, frame.height) == (64, 96)
    for span in ((6.5, 7.5), (16, None), (20, 30)):
        with pytest.raises(InputError, match="is recorded"):
            Exported(tmp_path, window, span)


def test_what_is_too_long_or_has_expired_is_refused(film):
    window = window_on(film, expired=Expired(video=Horizon(time=2, clip=1)))
    check_video([ExportCut(window, 2, 7202)])
    with pytest.raises(InputError, match="at most 2:00:00"):
        check_video([ExportCut(window, 2, 3602), ExportCut(window, 2, 3603)])
    with pytest.raises(InputError, match="1,000 hits"):
        check_video([ExportCut(window, 2, 3)] * 1001)
    with pytest.raises(NotFound, match=r"has expired; what is kept starts at 2\.000 s"):
        check_video([ExportCut(window, 1.9, 3)])
