"""HiCrew's hybrid tree, which picks the frames to caption.

Scenes are graded 1 to 3 for relevance, and k-means then clusters the relevant scenes' frames.
"""

from dataclasses import replace

import cv2
import numpy as np

from longtake.core.models.protocols import ResponseSchema
from longtake.query.ask.context.context import AskContext, Replaceable, clamped
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import FrameVector
from longtake.query.ask.steps.candidates import (
    MAX_SEARCH_CANDIDATES,
    MIN_HIT_WEIGHT,
    even_moments,
    named_scenes,
)
from longtake.query.ask.steps.frame_batches import FrameBatch
from longtake.query.ask.steps.scene_runs import LONG_SCENE_SECONDS, read_runs
from longtake.query.ask.strategies.hicrew.embedding import MAX_EMBEDDED_FRAMES, embed_seconds
from longtake.query.reading.sampling import evenly

_RELATED_GRADE, _RELEVANT_GRADE = 2, 2.5
# If a larger share of the scenes is relevant, the question is global: each scene gives one frame.
_GLOBAL_SHARE = 0.4
_DEPTH = 3
_MAX_FRAMES = 32
# A still scene has nothing to embed, but it takes decoding to know that.
_MAX_EMBEDDED_SCENES = 8
# Frames this alike show the same thing, and a second caption would only repeat the first.
_SAME_COSINE = 0.97
# Search's scores are log-odds, so a hit is relevant while it is a seventh as likely as the best.
_SCORE_PER_GRADE = 4
_HITS_GRADED = 24
_KMEANS_STEPS = 20


class Grade(ResponseSchema):
    scene: int
    relevance: float


class Grades(ResponseSchema):
    scenes: list[Grade]


@Replaceable
def choose_frames(
    context: AskContext, graded: list[Segment], *, limit: int = _MAX_FRAMES
) -> list[FrameBatch]:
    """Choose the scenes and frames to caption. A scene's weight is its relevance, from 0 to 1."""
    if "tree" in context.without:
        context.note("tree.expand", "switched off: the frames are evenly spaced")
        moments = map(context.footage.with_caption, even_moments(context.footage, limit))
        return [FrameBatch(moment, [moment.time]) for moment in moments]
    named = [] if graded else named_scenes(context, limit)
    graded = named or _with_search_hits(context, graded)
    relevant = [scene for scene in graded if scene.weight > _weight(_RELEVANT_GRADE)]
    total = max(context.footage.count_scenes(), len(graded))
    if len(relevant) > _GLOBAL_SHARE * total:
        spread = evenly(sorted(relevant, key=lambda scene: scene.key), limit)
        chosen, layer = [_expand(s, _stored(context, s), 1) for s in spread], "first layer"
    else:
        chosen, layer = _deep_nodes(context, relevant or graded, limit), "deep nodes"
    frames = sum(len(batch.times) for batch in chosen)
    detail = f"{len(relevant)} of {total} scenes are relevant: {frames} frames from the {layer}"
    context.note("tree.expand", detail)
    return chosen


def every_candidate(context: AskContext, graded: list[Segment], limit: int) -> list[Segment]:
    """Return the scenes that may show what is asked about, best first, for a count or an order."""
    scenes = [s for s in _with_search_hits(context, graded) if s.weight >= _weight(_RELATED_GRADE)]
    if scenes[limit:]:
        context.note_limit("tree.score", f"only {limit} of {len(scenes)} scenes are looked at")
    return scenes[:limit] or graded[:limit]


@Replaceable
def grade_scenes(context: AskContext) -> list[Segment]:
    """Have the language model grade scenes 1 to 3 for relevance, and return those above 1."""
    graded = []
    for run, reply in read_runs(context, "tree.score", "grade_scenes", Grades):
        named = (run.segment(grade.scene, _weight(grade.relevance)) for grade in reply.scenes)
        found = [scene for scene in named if scene and scene.weight]
        context.note("tree.score", f"read {run}: {len(found)} scenes above 1")
        graded += found
    return graded


def _with_search_hits(context: AskContext, graded: list[Segment]) -> list[Segment]:
    """Add the search hits that the model could not grade, such as uncaptioned ones, and sort."""
    scenes = {scene.key: scene for scene in graded}
    hits = context.footage.search(context.question, _HITS_GRADED)
    for rank, (hit, score) in enumerate(hits):
        weight = _weight(3 - (hits[0][1] - score) / _SCORE_PER_GRADE)
        is_best = rank < MAX_SEARCH_CANDIDATES and hit.weight >= MIN_HIT_WEIGHT
        holders = (scene for scene in graded if scene.shots > 1 and scene.holds(hit))
        if holder := next(holders, scenes.get(hit.key)):
            scenes[holder.key] = holder.with_match(hit)
        elif weight and not (graded and hit.caption):
            scenes[hit.key] = replace(hit, weight=weight)
        elif is_best and hit.seconds >= LONG_SCENE_SECONDS:
            # The model graded its one caption, which may not tell of what search found.
            scenes[hit.key] = replace(hit, weight=min(weight, _weight(_RELATED_GRADE)))
    return sorted(scenes.values(), key=lambda scene: -scene.weight)


def _deep_nodes(context: AskContext, scenes: list[Segment], limit: int) -> list[FrameBatch]:
    chosen: list[FrameBatch] = []
    to_embed = MAX_EMBEDDED_FRAMES
    for scene in scenes:
        if (room := limit - sum(len(batch.times) for batch in chosen)) <= 0:
            break
        frames, is_relevant = _stored(context, scene), scene.weight > _weight(_RELEVANT_GRADE)
        if is_relevant and to_embed > 0 and len(chosen) < _MAX_EMBEDDED_SCENES:
            added = embed_seconds(context, scene, frames, to_embed)
            frames = sorted([*frames, *added], key=lambda frame: frame.time)
            to_embed -= len(added)
        batch = _expand(scene, frames, _DEPTH if is_relevant else 1)
        chosen.append(replace(batch, times=evenly(batch.times, room)))
    return chosen


def _stored(context: AskContext, scene: Segment) -> list[FrameVector]:
    return context.footage.keyframes(scene.window, scene.start, scene.end)


def _expand(scene: Segment, frames: list[FrameVector], depth: int) -> FrameBatch:
    """Split a scene's frames into clusters, and take the frame nearest each centroid."""
    times = sorted(map(_central, _leaves(frames, depth))) if frames else [scene.time]
    return FrameBatch(scene.at(min(times, key=lambda time: abs(time - scene.time))), times)


def _leaves(frames: list[FrameVector], depth: int) -> list[list[FrameVector]]:
    vectors = np.stack([frame.vector for frame in frames])
    if depth == 1 or (vectors @ vectors.T).min() >= _SAME_COSINE:
        return [frames]
    # Starting from the earlier and the later half makes k-means give the same result each time.
    halves = (np.arange(len(frames)) >= len(frames) / 2).astype(np.int32)[:, None]
    until = (cv2.TERM_CRITERIA_MAX_ITER, _KMEANS_STEPS, 0)
    labels = cv2.kmeans(vectors, 2, halves, until, 1, cv2.KMEANS_USE_INITIAL_LABELS)[1].ravel()
    sides = ([frames[at] for at in np.flatnonzero(labels == label)] for label in (0, 1))
    return [leaf for side in sides for leaf in _leaves(side, depth - 1)]


def _central(frames: list[FrameVector]) -> float:
    vectors = np.stack([frame.vector for frame in frames])
    return frames[int(np.argmax(vectors @ vectors.mean(axis=0)))].time


def _weight(grade: float) -> float:
    return clamped((grade - 1) / 2)
