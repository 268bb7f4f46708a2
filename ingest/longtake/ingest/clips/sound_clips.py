"""Cut sound that has no pictures beside it into clips."""

from collections.abc import Iterable, Iterator

from longtake.core.schema.streams import Clip
from longtake.ingest.clips.feed import SoundFeed
from longtake.ingest.clips.writer import new_clip_file
from longtake.ingest.demux.packets import Sound


def sound_clips(
    feed: SoundFeed,
    sounds: Iterable[Sound],
    clip_seconds: float,
    *,
    number: int,
    start: int,
    end: int | None = None,
) -> Iterator[tuple[Clip, bytes]]:
    """Cut from `start` to `end`, or to the last sound. A clip runs on through a hole."""
    held: list[Sound] = []
    for sound in sounds:
        if sound.time < start or (end is not None and sound.time >= end):
            continue
        if held and sound.time >= start + clip_seconds * 1000:
            yield _clip(feed, held, number, start, sound.time)
            number, start, held = number + 1, sound.time, []
        held.append(sound)
    if held:
        yield _clip(feed, held, number, start, end or max(sound.until for sound in held))


def _clip(
    feed: SoundFeed, sounds: list[Sound], number: int, start: int, end: int
) -> tuple[Clip, bytes]:
    with new_clip_file(feed, start) as file:
        content = file.finish(sounds)
    clip = Clip(number=number, start=start / 1000, end=end / 1000, width=0, height=0, copied=False)
    return clip, content
