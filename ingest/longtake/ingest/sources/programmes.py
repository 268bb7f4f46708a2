"""Selects one programme (channel) of an MPEG-TS source that carries several."""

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
    """The selected programme, or None outside MPEG-TS, and a note that names the others."""

    programme: ProgrammeMap | None = None
    notes: Sequence[Note] = ()


def select_programme(
    container: InputContainer, tables: MpegTsTables, number: int | None, name: str
) -> ProgrammeChoice:
    """Mark the other programmes' tracks as discarded, so that no choice of tracks sees them.

    `number` counts from 1. Without it, the first programme with pictures is taken.
    """
    streams = container.streams
    # A recording of one channel may keep the tables of all, and a channel may be scrambled.
    seen = tables.sent.intersection(track.id for track in streams.video)
    heard = tables.sent.intersection(track.id for track in streams.audio)
    playable = {track.id for track in (*streams.video, *streams.audio)}
    listed = tables.programmes if container.format.name == "mpegts" else []
    programmes = [programme for programme in listed if playable.intersection(programme.pids)]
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
        track_label(place, tables.names.get(programme.id))
        for place, programme in enumerate(programmes, 1)
        if programme is not taken and any(preference(programme))
    ]
    return ProgrammeChoice(
        taken, left_out_notes("programme", "programme", others, option="--programme")
    )


def keep_only(container: InputContainer, programme: ProgrammeMap) -> None:
    for track in container.streams:
        track.discard = Discard.default if track.id in programme.pids else Discard.all
