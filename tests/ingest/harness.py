"""Record a file into a real archive, and read back what a later stage would see."""

import io
import threading
from datetime import UTC, datetime
from pathlib import Path
from tempfile import mkdtemp

import av
import numpy as np
import pytest

from longtake.core.errors import InputError
from longtake.core.media.frames import StreamFrames, decode_clip
from longtake.core.media.pictures import from_jpeg
from longtake.core.schema.streams import Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.recording import Recording
from longtake.ingest.recording.file_recorder import record_file
from longtake.ingest.recording.store import NotifyingRecording
from longtake.ingest.sources.probing import probe
from tests.ingest.media import number_in


class RecordedFile:
    """One stream of a file, in an archive of its own beside the file."""

    def __init__(self, path: Path, clip_seconds=4.0, *, live=False, **chosen):
        """`chosen` gives the source's `audio_track` or `programme`."""
        self.chosen = chosen
        self.stream = Stream(
            id="take",
            name="take",
            source=probe(path).model_copy(update=chosen),
            live=live,
            clip_seconds=clip_seconds,
            created=datetime.now(UTC),
        )
        self.path = path
        self.archive = Archive(Path(mkdtemp(dir=path.parent)))
        self.recording = Recording(self.archive, "take")

    def run(self, *, stop=None, admit=lambda clip: None, stored=lambda clip: None, **options):
        stop = stop or threading.Event()
        store = NotifyingRecording(self.archive, "take", stored)
        record_file(self.stream, self.path, store, stop=stop, admit=admit, **options)
        return self

    @property
    def clips(self):
        return [self.recording.clip(number) for number in range(self.recording.count())]

    @property
    def videos(self):
        return [self.recording.video(clip) for clip in self.clips]

    @property
    def problem(self):
        return self.recording.ending().problem

    @property
    def notes(self):
        """Return the text of the last clip's notes, by kind."""
        notes = self.clips[-1].model_dump().get("notes", [])
        return {note["kind"]: note["text"] for note in notes}

    def frames_of(self, clip):
        """Return each frame's time and the number that it shows."""
        frames = decode_clip(clip, self.recording.video(clip))
        return [(time, number_in(frame)) for time, frame in frames]

    def frames(self):
        pictured = (clip for clip in self.clips if not clip.is_sound_only)
        return [frame for clip in pictured for frame in self.frames_of(clip)]

    def shown(self, time=0):
        """Return the picture that a model would get, as an array."""
        return np.asarray(from_jpeg(StreamFrames(self.recording).at(time))).astype(int)

    def resumed_after_every_clip(self):
        """Return another take of the file, which was interrupted as often as it could be."""

        def crash(clip):
            raise KeyboardInterrupt

        broken = RecordedFile(self.path, self.stream.clip_seconds, **self.chosen)
        for _ in range(self.recording.count()):
            with pytest.raises(KeyboardInterrupt):
                broken.run(stored=crash)
        assert broken.recording.ending() is None
        return broken.run()

    def open(self, clip):
        return av.open(io.BytesIO(self.recording.video(clip)))

    def beeps(self):
        """Return when each beep starts, on whichever track."""
        loud = []
        for clip in self.clips:
            with self.open(clip) as container:
                for frame in (
                    container.decode(container.streams.audio) if container.streams.audio else ()
                ):
                    samples = frame.to_ndarray()[0]
                    scale = 1 if samples.dtype.kind == "f" else np.iinfo(samples.dtype).max
                    above = np.flatnonzero(np.abs(samples / scale) > 0.3)
                    loud += [clip.start + frame.time + at / frame.rate for at in above[:1]]
        loud.sort()
        return [
            time for before, time in zip([-1, *loud], loud, strict=False) if time - before > 0.5
        ]


def refusal(path):
    with pytest.raises(InputError) as caught:
        probe(path)
    message = str(caught.value)
    assert "\n" not in message
    assert "; " in message, "a remedy follows the cause"
    return message


def assert_resumes(take):
    again = take.resumed_after_every_clip()
    assert (again.clips, again.problem) == (take.clips, take.problem)
    assert again.videos == take.videos
