"""The retention limits: how much of each stream to keep. With none set, nothing is deleted."""

import math
import time
from dataclasses import dataclass, replace

from longtake.core.schema.base import Record
from longtake.core.schema.streams import Stream
from longtake.core.text.ages import FOREVER, seconds_in


def size_setting(age_setting: str) -> str:
    """Return the name of the `*_gigabytes` setting that pairs with an age setting or `keep`."""
    return "keep_all_gigabytes" if age_setting == "keep_all" else "keep_video_gigabytes"


@dataclass(frozen=True)
class Limit:
    """A maximum age and a maximum size, either of which may be unset."""

    age: str | None = None
    gigabytes: float | None = None

    @property
    def seconds(self) -> float:
        """The age in seconds, which is infinite if it is unset."""
        return seconds_in(self.age or FOREVER) or math.inf

    @property
    def most_bytes(self) -> float:
        return self.gigabytes * 1e9 if self.gigabytes else math.inf

    def __bool__(self) -> bool:
        return self.is_tighter_than(Limit())

    def worded(self, setting: str) -> list[str]:
        """Format the age and size, if set, as `setting = value`. `setting` is the age's name."""
        parts = {
            setting: self.seconds < math.inf and self.age,
            size_setting(setting): self.gigabytes,
        }
        return [f"{name} = {value}" for name, value in parts.items() if value]

    def is_tighter_than(self, other: "Limit") -> bool:
        return self.seconds < other.seconds or self.most_bytes < other.most_bytes


@dataclass(frozen=True)
class Retention:
    video: Limit = Limit()
    everything: Limit = Limit()
    overwrite: bool = False
    """On a full disk, delete the library's oldest video to make room for new footage."""

    def __bool__(self) -> bool:
        return bool(self.video or self.everything or self.overwrite)

    def is_tighter_than(self, other: "Retention") -> bool:
        pairs = ((self.video, other.video), (self.everything, other.everything))
        return any(new.is_tighter_than(old) for new, old in pairs)

    def of(self, stream: Stream) -> "Retention":
        """Return these limits, with a stream's `keep` as the video's age. `forever` lifts all."""
        if stream.keep == FOREVER:
            return Retention()
        return replace(self, video=replace(self.video, age=stream.keep or self.video.age))


class RetentionNotice(Record):
    """The warning that a user was given about what a stream's limits will delete."""

    limits: Retention
    text: str
    starts: float = 0
    """The Unix time before which the limits delete nothing."""

    @property
    def is_pending(self) -> bool:
        return time.time() < self.starts
