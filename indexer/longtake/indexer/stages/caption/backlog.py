"""The scenes that await captions, read from the journal a bounded distance ahead."""

from longtake.core import ranges
from longtake.core.schema.journal import ClipReduced, Ended
from longtake.core.schema.scans import Scene
from longtake.core.storage.journal import Journal
from longtake.indexer.state.stream_state import StreamState


def next_scenes(state: StreamState, journal: Journal, count: int) -> list[Scene]:
    """Return the first scenes of the backlog, in order."""
    state.backlog = [scene for scene in state.backlog if state.awaits_caption(scene)]
    while len(state.backlog) < count and state.backlog_from < state.position:
        if _chapter_is_settled(state):
            state.backlog_from += state.contents.chapter_entries
            continue
        entry = journal.at(state.backlog_from)
        if isinstance(entry, ClipReduced | Ended):
            state.backlog += filter(state.awaits_caption, entry.scenes)
        state.backlog_from += 1
    return state.backlog[:count]


def _chapter_is_settled(state: StreamState) -> bool:
    """Say whether a whole chapter starts at the backlog's place, with no scene that waits."""
    start, length = state.backlog_from, state.contents.chapter_entries
    if start % length or start + length > state.position:
        return False
    span = state.contents.span_at(start)
    return span is None or ranges.covers(state.captions_settled(), *span)
