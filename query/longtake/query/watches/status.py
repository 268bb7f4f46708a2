"""Says whether a watch can still fire, and what it cannot see or has missed."""

from collections.abc import Iterator

from longtake.core.errors import LongtakeError, NotFound
from longtake.core.index import Index
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import ClipSource
from longtake.core.text.times import clock_ranges
from longtake.query.reading.identities import EntityResolver
from longtake.query.reading.windows import Window, whole_window
from longtake.query.watches.storage import cursors
from longtake.query.watches.storage.records import Watch

# A watch on more streams than this is taken to be active, so that a list of watches stays quick.
_STREAMS_EXAMINED = 20


def standing_of(
    archive: Archive, clips: ClipSource, index: Index, watch: Watch
) -> tuple[bool, list[str]]:
    """Return whether it is active, and its notes."""
    names = watch.streams[:_STREAMS_EXAMINED]
    found = [_on_stream(archive, clips, index, watch, name) for name in names]
    active = not names or names != watch.streams or any(can_fire for can_fire, _ in found)
    return active, [*(note for _, note in found if note), *_missed(archive, watch)]


def removed_with_its_stream(watch: Watch) -> str:
    return f"{watch.entity_id} was an entity of a stream that is removed, so this watch is over"


def _on_stream(
    archive: Archive, clips: ClipSource, index: Index, watch: Watch, name: str
) -> tuple[bool, str | None]:
    try:
        stream = Catalog(archive).named(name)
    except NotFound:
        if watch.entity_id:
            return False, removed_with_its_stream(watch)
        return False, f"no stream is named {name!r} yet; it is watched once there is one"
    except LongtakeError as error:
        return False, str(error)
    if not watch.covers(stream):
        return False, removed_with_its_stream(watch)
    window = whole_window(clips, index, stream)
    if window.damage:
        return False, window.damage
    if window.progress.finished or watch.start_in(stream) is None:
        return False, f"{stream.name!r} has ended, so it has no new footage to check"
    return _with_stages(index, watch, window)


def _with_stages(index: Index, watch: Watch, window: Window) -> tuple[bool, str | None]:
    plan, name = window.progress.plan, repr(window.stream.name)
    if plan and watch.kind == "phrase" and not (plan.hear and plan.read):
        stages = (("speech", plan.hear), ("text on screen", plan.read))
        off = " and ".join(stage for stage, recipe in stages if not recipe)
        return bool(plan.hear or plan.read), f"{name} is indexed without {off}"
    if plan and watch.kind == "entity" and not plan.caption:
        return False, f"{name} is indexed without captions, so it has no entities"
    if watch.entity_id:
        try:
            EntityResolver(index, window).find(watch.entity_id)
        except NotFound:
            return False, f"new captions of {name} have no {watch.entity_id}; watch its new id"
    return True, None


def _missed(archive: Archive, watch: Watch) -> Iterator[str]:
    tracks = dict(cursors.tracks(archive, watch)) if watch.kind == "question" else {}
    for stream in Catalog(archive).streams() if tracks else ():
        for cause, spans in tracks[stream.id].missed.items() if stream.id in tracks else ():
            yield f"{clock_ranges(spans)} of {stream.name!r} was not checked: {cause}"
