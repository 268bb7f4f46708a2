"""What ingest stores: each clip's manifest, and the stream's ending."""

from datetime import datetime

from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note, Record
from longtake.core.schema.streams import ContentHashes


class Cue(Record):
    """One subtitle or closed caption that came with a source."""

    start: float
    end: float
    text: str
    """The subtitle's words, with no markup."""
    language: str | None = None

    def moved(self, seconds: float) -> "Cue":
        times = {"start": round(self.start + seconds, 3), "end": round(self.end + seconds, 3)}
        return self.model_copy(update=times)


class Clip(Record):
    """A clip's manifest. The clip is a standalone Matroska file, timed from `start`.

    `start` and `end` are seconds, rounded to the millisecond. A clip starts where the one before
    it ended, unless footage was missed between them: that is a gap.
    """

    number: int
    start: float
    end: float
    width: int
    height: int
    """With `width`, the displayed size: after the pixel aspect ratio, before `rotation`.

    Both are 0 for a clip that holds only sound.
    """
    rotation: int = 0
    """Degrees counter-clockwise that turn the stored picture upright."""
    mirrored: bool = False
    """Whether a player must swap left and right, after `rotation`."""
    copied: bool
    """Whether the video is the source's own packets, as opposed to a re-encoded proxy."""
    source_time: float | None = None
    """The source's own timestamp at `start`."""
    frame_rate: str | None = None
    """The source's frame rate as a fraction, such as 30000/1001."""
    timecode: str | None = None
    """The timecode of the source's first frame."""
    wall_clock: datetime | None = None
    """The time at which `start` was broadcast, on a live stream."""
    cues: list[Cue] = []
    """The subtitles that overlap the clip or came too late for their own, timed from `start`."""
    open_cue: Cue | None = None
    """A closed caption that is still showing when the clip ends. The next clip continues it."""
    damage_so_far: Ranges = []
    """The first few ranges of the file that ingest could not decode, kept for a resumed ingest."""
    notes: list[Note] = []
    """What users are told was left out or put right in this clip. Later clips may repeat it."""

    @property
    def is_sound_only(self) -> bool:
        return not self.width


class Ending(Record):
    """The record that ends a stream, written once its whole source has been cut into clips."""

    clips: int
    problem: str | None = None
    """What could not be read, when the source was damaged."""
    notes: list[Note] = []
    content: ContentHashes | None = None
    """The hashes of the finished file, if the source was a file that was still being written."""


class StoredManifest(Clip):
    """A clip's manifest as it is stored, with a field that lets a reader skip from gap to gap."""

    unbroken_from: tuple[int, float] | None = None
    """The number and start time of an earlier clip, with no gap between that clip and this one."""

    @property
    def run_start(self) -> tuple[int, float]:
        return self.unbroken_from or (self.number, self.start)
