"""Take one programme of a source that has several."""

from collections.abc import Sequence
from dataclasses import dataclass

from av.container import InputContainer
from av.stream import Discard

from longtake.core.errors import BadMedia
from longtake.core.schema.base import Note
from longtake.ingest.formats.mpegts import MpegTsTables, ProgrammeMap
from longtake.ingest.sources.skip_notes import left_out_notes, track_label


@dataclass(frozen=True)
class ProgrammeChoice:
    programme: ProgrammeMap | None = None
    """None for a source with no tables."""
    notes: Sequence[Note] = ()


def select_programme(
    container: InputContainer, tables: MpegTsTables, number: int | None, name: str
) -> ProgrammeChoice:
    """Mark the other programmes' tracks as discarded, so that no choice of tracks sees them.

    `number` counts from 1. Without it, the first programme with pictures is taken.
    """
    streams = container.streams
    # A recording of one channel may keep the tables of all, and a channel may be scrambled.
    seen = tables.sent.intersection(each.id for each in streams.video)
    heard = tables.sent.intersection(each.id for each in streams.audio)
    playable = {each.id for each in (*streams.video, *streams.audio)}
    listed = tables.programmes if container.format.name == "mpegts" else []
    programmes = [each for each in listed if playable.intersection(each.pids)]
    if number and number > max(1, len(programmes)):
        count = len(programmes)
        remedy = f"choose one from 1 to {count}" if count > 1 else "choose none"
        raise BadMedia(f"{name} has no programme {number}, since it has {count or 1}; {remedy}")
    if len(programmes) < 2:
        return ProgrammeChoice(next(iter(programmes), None))

    def preference(programme: ProgrammeMap) -> tuple[bool, ...]:
        return not seen.isdisjoint(programme.pids), not heard.isdisjoint(programme.pids)

    taken = programmes[number - 1] if number else max(programmes, key=preference)
    keep_only(container, taken)
    others = [
        track_label(place, tables.names.get(each.id))
        for place, each in enumerate(programmes, 1)
        if each is not taken and any(preference(each))
    ]
    return ProgrammeChoice(
        taken, left_out_notes("programme", "programme", others, option="--programme")
    )


def keep_only(container: InputContainer, programme: ProgrammeMap) -> None:
    for track in container.streams:
        track.discard = Discard.default if track.id in programme.pids else Discard.all
