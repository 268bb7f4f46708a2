"""What a feed has to say of its source, kept in its clips."""

from collections.abc import Iterable

from longtake.core.schema.streams import Clip, Note


class Notes:
    """Every clip repeats them, since any one clip may be dropped or may expire."""

    def __init__(self, known: Iterable[Note]) -> None:
        self._since = dict.fromkeys(known, 0)

    def add(self, note: Note, time: int) -> None:
        """`time` is the millisecond from which it is true."""
        self._since.setdefault(note, time)

    def fill(self, clip: Clip) -> Clip:
        notes = [note for note, since in self._since.items() if since < clip.end * 1000]
        return clip.model_copy(update={"notes": [*notes, *clip.notes]}) if notes else clip
