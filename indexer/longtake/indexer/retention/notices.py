"""Writes the notice that tells a user what new retention limits will delete, and when."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from longtake.core.ranges import Range
from longtake.core.schema.retention import Limit, Retention, RetentionNotice, size_setting
from longtake.core.text.ages import in_words
from longtake.core.text.times import clock_range

LONGEST_SECONDS = 600.0
SHORTEST_SECONDS = 60.0


@dataclass(frozen=True)
class LimitEffect:
    """One retention limit, with the age and size of the footage that it applies to now."""

    setting: str
    what: str
    limit: Limit
    too_old: Range
    kept_bytes: int


def make_notice(limits: Retention, effects: list[LimitEffect], *, wait: bool) -> RetentionNotice:
    """Describe the limits. With `wait`, hold off deletion so that the user can object.

    The wait is the shortest age limit, within bounds, so a limit of 2 minutes does not wait for 10.
    """
    clauses = [clause for effect in effects for clause in _clauses(effect)]
    if limits.overwrite:
        clauses.append("overwrite_oldest_video will delete the oldest video when the disk is full")
    if not wait:
        return RetentionNotice(limits=limits, text="; ".join(clauses))
    shortest = min(limits.video.seconds, limits.everything.seconds)
    starts = time.time() + min(max(shortest, SHORTEST_SECONDS), LONGEST_SECONDS)
    when = f"{datetime.fromtimestamp(starts, UTC).astimezone():%H:%M %Z}"
    clauses.append(f"nothing goes before {when}, so raise or remove the limit to keep it")
    return RetentionNotice(limits=limits, text="; ".join(clauses), starts=starts)


def _clauses(effect: LimitEffect) -> Iterator[str]:
    limit, (start, end) = effect.limit, effect.too_old
    if limit.age and limit.seconds < math.inf:
        now = f", which is now {clock_range(start, end)}" if end > start else ""
        age = in_words(limit.age)
        yield f"{effect.setting} will delete {effect.what} once it is {age} old{now}"
    if limit.gigabytes:
        over = effect.kept_bytes - limit.most_bytes
        now = f", which is now the oldest {over / 1e9:.3g} GB" if over > 0 else ""
        setting = size_setting(effect.setting)
        yield f"{setting} will delete {effect.what} past {limit.gigabytes:g} GB{now}"
