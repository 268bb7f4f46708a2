"""The segments of an HLS subtitle rendition, and the source's clock that they are timed by."""

import re
from dataclasses import dataclass

from longtake.core.errors import LongtakeError
from longtake.core.schema.streams import Cue, Note
from longtake.core.subtitles.parsing import (
    MOST_SUBTITLE_BYTES,
    TIME,
    parse,
    seconds_of,
    unrolled,
)
from longtake.core.telemetry.logs import get_logger
from longtake.ingest.hls.playlists import Segment, Site, Subtitles
from longtake.ingest.subtitles.cue_buffer import bounded

_TICKS_PER_SECOND = 90_000
_WRAP_SECONDS = 2**33 / _TICKS_PER_SECOND
_MAP = re.compile(r"X-TIMESTAMP-MAP=.*")
_LOCAL, _MPEGTS = re.compile(rf"LOCAL:{TIME}"), re.compile(r"MPEGTS:(\d{1,20})")
_JOIN_SECONDS = 0.002

UNREAD_SEGMENTS = Note(
    kind="subtitles", text="some of the playlist's subtitles could not be read, and were left out"
)

log = get_logger()


@dataclass(frozen=True)
class Page:
    """What one segment adds to those before it."""

    cues: list[Cue]
    """On the source's clock."""
    is_mapped: bool


class Pages:
    """Reads a rendition's segments in order. Whatever fails is passed over, with one note."""

    def __init__(self, site: Site, rendition: Subtitles) -> None:
        self._site = site
        self._language = rendition.language
        self.notes: list[Note] = []
        self._before: dict[str, tuple[Cue, Cue | None]] = {}
        """The last segment's cues by their text: as they were sent, and as they were given out."""
        self._last: Cue | None = None

    def read(self, segment: Segment) -> Page:
        name = f"a subtitle segment of {self._site.name}"
        parts = filter(None, (segment.header, segment.part))
        content = (self._site.read(p.url, MOST_SUBTITLE_BYTES, p.byte_range)[0] for p in parts)
        text = b"\n".join(content).decode(errors="replace")
        mapping = _MAP.search(text)
        shift = _shift(mapping[0]) if mapping else 0
        labelled = {"language": self._language}
        read = parse(text, name, lambda flaw, _: self.warn(f"{name} {flaw}"))
        cues = [cue.moved(shift).model_copy(update=labelled) for cue in read]
        return Page(self._new(cues), bool(mapping))

    def warn(self, error: LongtakeError | str) -> None:
        if not self.notes:
            log.warning("subtitles_left_out", cause=str(error))
        self.notes = [UNREAD_SEGMENTS]

    def _new(self, cues: list[Cue]) -> list[Cue]:
        """A cue that crosses a segment's edge is sent again, whole or from the edge on."""
        before, self._before, new = self._before, {}, []
        for cue in cues:
            whole, given = before.get(cue.text, (None, None))
            if whole and whole.start <= cue.start <= whole.end + _JOIN_SECONDS:
                # It is given again with its new end, and the two are merged on reading.
                end = {"end": max(whole.end, cue.end)}
                whole, given = whole.model_copy(update=end), given and given.model_copy(update=end)
            else:
                whole, given = cue, unrolled(cue, self._last)
            self._before[cue.text], self._last = (whole, given), whole
            if given and (whole, given) != before.get(cue.text):
                new.append(bounded(given))
        return new


def counted_from(stamp: float, cue: Cue) -> Cue:
    """Time a cue from a moment on the source's clock, which wraps every 26.5 hours."""
    return cue.moved(round((stamp - cue.start) / _WRAP_SECONDS) * _WRAP_SECONDS - stamp)


def _shift(mapping: str) -> float:
    local, ticks = _LOCAL.search(mapping), _MPEGTS.search(mapping)
    stamp = int(ticks[1]) / _TICKS_PER_SECOND if ticks else 0
    return stamp - (seconds_of(*local.groups()) if local else 0)
