"""Embeds a relevant scene at one frame a second, for HiCrew's tree.

The index has a vector only for each run of similar keyframes, which lasts up to four seconds.
"""

from longtake.core.errors import BadMedia
from longtake.core.media.pictures import from_jpeg
from longtake.core.models.scheduler import interruptible_sleep
from longtake.core.schema.base import Blob, Record
from longtake.core.vectors import pack, unpack
from longtake.query.ask.context.context import AskContext, Replaceable
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import FrameVector
from longtake.query.ask.steps.frame_batches import FrameBatch, decode
from longtake.query.reading.reply_cache import ReplyCache
from longtake.query.reading.sampling import evenly

_STEP = "tree.embed"
# For one question, cached or not. A frame takes the default model about 0.4 s of a processor.
MAX_EMBEDDED_FRAMES = 32


class _SceneVectors(Record):
    times: list[float]
    vectors: list[Blob]


@Replaceable
def embed_seconds(
    context: AskContext, scene: Segment, stored: list[FrameVector], limit: int
) -> list[FrameVector]:
    """Return vectors for up to `limit` of a scene's seconds that have none and differ."""
    middles = (round(scene.start + n + 0.5, 3) for n in range(int(scene.seconds)))
    wanted = [time for time in middles if all(abs(time - old.time) > 0.5 for old in stored)]
    if not (times := evenly(wanted, limit) if scene.has_picture else []):
        return []
    cached = ReplyCache.at(scene.window, times[0], _STEP, context.models.frames.name, repr(times))
    if not (found := cached.read(_SceneVectors) if context.use_cache else None):
        try:
            found = _embed(context, FrameBatch(scene, times))
        except BadMedia as error:
            context.note_substitute(_STEP, f"{scene} has only its stored vectors: {error}")
            return []
        if context.use_cache:
            cached.put(found)
    context.note(_STEP, f"{scene}: {len(found.times)} more frames")
    pairs = zip(found.times, found.vectors, strict=True)
    return [FrameVector(time, time, unpack(vector)) for time, vector in pairs]


def _embed(context: AskContext, batch: FrameBatch) -> _SceneVectors:
    stills, vectors = decode(context.footage, batch).stills, list[bytes]()
    for still in stills:
        interruptible_sleep(0)
        vectors.append(pack(context.models.frames.embed_picture(from_jpeg(still.picture))))
        context.report_progress(_STEP, len(vectors), len(stills))
    return _SceneVectors(times=[still.time for still in stills], vectors=vectors)
