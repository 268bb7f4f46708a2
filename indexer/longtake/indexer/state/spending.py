"""Counts the vision model's calls for each minute of footage, for the caption budget."""

from pydantic import BaseModel, Field

from longtake.core import ranges

MINUTE_SECONDS, HOUR_MINUTES = 60, 60


def minute_of(time: float) -> int:
    return int(time // MINUTE_SECONDS)


class CallsSpent(BaseModel):
    """The calls spent in each minute of each hour of footage.

    A scene is charged its reserved calls in the minute in which it starts, and the difference from
    its real cost in the next minute. So the choice among a minute's scenes never depends on their
    own results, and is the same after a restart.
    """

    hours: dict[int, list[int]] = Field(default_factory=dict)

    def note(self, time: float, reserved: int, calls: int) -> None:
        hour, minute = divmod(minute_of(time), HOUR_MINUTES)
        entered = self.hours[hour] = self.in_hour(hour)
        entered[minute] += reserved
        entered[minute + 1] += calls - reserved

    def in_hour(self, hour: int) -> list[int]:
        return self.hours.get(hour) or [0] * (HOUR_MINUTES + 1)

    def is_new_hour(self, time: float) -> bool:
        return minute_of(time) // HOUR_MINUTES not in self.hours

    def keep_only(self, spans: ranges.Ranges) -> None:
        """Forget the hours that none of these ranges touch."""
        seconds = HOUR_MINUTES * MINUTE_SECONDS
        self.hours = {
            hour: entered
            for hour, entered in self.hours.items()
            if ranges.within([(hour * seconds, (hour + 1) * seconds)], spans)
        }
