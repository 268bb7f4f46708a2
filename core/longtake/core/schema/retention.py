"""How much of each stream to keep. With no limit set, nothing is ever deleted."""

import math
import time
from dataclasses import dataclass, replace

from longtake.core.schema.base import Record
from longtake.core.schema.streams import Stream
from longtake.core.text.ages import FOREVER, seconds_in


def size_setting(age_setting: str) -> str:
    """A stream's own `keep` is only an age, beside the library's size for video."""
    return "keep_all_gigabytes" if age_setting == "keep_all" else "keep_video_gigabytes"


@dataclass(frozen=True)
class Limit:
    age: str | None = None
    gigabytes: float | None = None

    @property
    def seconds(self) -> float:
        """Infinite if there is no age."""
        return seconds_in(self.age or FOREVER) or math.inf

    @property
    def most_bytes(self) -> float:
        return self.gigabytes * 1e9 if self.gigabytes else math.inf

    def __bool__(self) -> bool:
        return self.is_tighter_than(Limit())

    def worded(self, setting: str) -> list[str]:
        """Give its parts as they were set, the age being under this name."""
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
    """The library's oldest video makes room for new footage on a full disk."""

    def __bool__(self) -> bool:
        return bool(self.video or self.everything or self.overwrite)

    def is_tighter_than(self, other: "Retention") -> bool:
        pairs = ((self.video, other.video), (self.everything, other.everything))
        return any(new.is_tighter_than(old) for new, old in pairs)

    def of(self, stream: Stream) -> "Retention":
        """A stream's own age for video replaces the library's, and `forever` lifts every limit."""
        if stream.keep == FOREVER:
            return Retention()
        return replace(self, video=replace(self.video, age=stream.keep or self.video.age))


class RetentionNotice(Record):
    """The limits on a stream that its user has been told of."""

    limits: Retention
    text: str
    """What they will delete."""
    starts: float = 0
    """The Unix time before which they delete nothing."""

    @property
    def is_pending(self) -> bool:
        return time.time() < self.starts
