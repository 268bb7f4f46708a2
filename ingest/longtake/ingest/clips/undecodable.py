"""Keep the damage that only decoding finds, since a resumed run does not decode that part again."""

from longtake.core.media.damage import Damage
from longtake.core.ranges import Ranges
from longtake.core.schema.streams import Clip, Note

_ARRIVED_DAMAGED = Note(kind="source", text="some of the footage arrived damaged")


class Undecodable:
    """Times are milliseconds."""

    def __init__(self, report: Damage) -> None:
        self._report = report
        self._so_far = Damage()
        self._pending: list[tuple[int, int]] = []
        self._resumed_at = 0

    def resume(self, time: int, so_far: Ranges) -> None:
        """What fails before `time` is only the decoder finding its place."""
        self._resumed_at = time
        for start, end in so_far:
            self._so_far.note(round(start * 1000), round(end * 1000))
            self._report.note(round(start * 1000), round(end * 1000))

    def note(self, start: int, end: int | None = None) -> None:
        if start >= self._resumed_at:
            self._pending.append((start, end or start))
            self._report.note(start, end)

    def fill(self, clip: Clip, *, on_air: bool) -> Clip:
        """A source on air has no ending to report in, and its clips get their times later."""
        own = [each for each in self._pending if each[0] < clip.end * 1000]
        self._pending = [each for each in self._pending if each[0] >= clip.end * 1000]
        if on_air:
            return (
                clip.model_copy(update={"notes": [*clip.notes, _ARRIVED_DAMAGED]}) if own else clip
            )
        for start, end in own:
            self._so_far.note(start, end)
        so_far = [(start / 1000, end / 1000) for start, end in self._so_far.stretches]
        return clip.model_copy(update={"damage_so_far": so_far})
