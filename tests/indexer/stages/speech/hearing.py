"""HEAR on a recording, with its windows joined as the reducer joins them."""

from math import ceil

from longtake.indexer.stages.speech.hear import (
    CUES_BEFORE_SECONDS,
    MARGIN_SECONDS,
    WINDOW_SECONDS,
    hear,
)
from longtake.indexer.stages.speech.joining import join_lines, recent_lines
from tests.support.fakes import fake_models


def heard(recording, seconds, cues=(), models=None, vocabulary=()):
    lines, recent, models = {}, [], models or fake_models()
    for start in range(0, ceil(seconds), WINDOW_SECONDS):
        end = min(seconds, start + WINDOW_SECONDS)
        until = min(seconds, end + MARGIN_SECONDS)
        near = [c for c in cues if c.start < until and c.end > start - CUES_BEFORE_SECONDS]
        hearing = hear(start, end, until, recording, near, models, vocabulary)
        recent = publish(lines, recent, hearing)
        assert all(line.known_at <= until for line in recent)
    return sorted(lines.values(), key=lambda line: line.start)


def publish(lines, recent, hearing):
    """Put a hearing into `lines`, by id, and return what the next is joined with."""
    new, withdrawn = join_lines(recent, hearing)
    for line in withdrawn:
        del lines[line.id]
    for line in new:
        earlier = lines[line.id].words if line.id in lines else []
        assert line.words[: len(earlier)] == earlier
        lines[line.id] = line
    return recent_lines(recent, new, [line.id for line in withdrawn], hearing.end)
