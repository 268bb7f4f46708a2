"""HiCrew's hybrid tree: scenes in time order, with the relevant ones split by what they show."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from longtake.core.models.protocols import ResponseSchema
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment
from longtake.query.ask.context.footage import FrameVector
from longtake.query.ask.local.leads import named_scenes
from longtake.query.ask.steps.scene_runs import SceneRun, runs_to_read
from longtake.query.ask.wording.question import Wording
from longtake.query.reading.sampling import evenly

RELEVANT = 2.5
GLOBAL_SHARE = 0.4
_DEPTH = 3
# Frames this alike show the same thing, and a second caption would only repeat the first.
_SAME_COSINE = 0.97
# Search's points are log-odds, so a scene is relevant while a seventh as likely as the best.
_POINTS_PER_GRADE = 4
_HITS_GRADED = 24
_KMEANS_STEPS = 20

Keyframes = list[FrameVector]


class Grade(ResponseSchema):
    scene: int
    relevance: float


class Grades(ResponseSchema):
    scenes: list[Grade]


@dataclass(frozen=True)
class Branch:
    """A scene, and the frames that stand for it. Its weight is its grade, from 0 to 1."""

    segment: Segment
    times: list[float]

    def __str__(self) -> str:
        return str(self.segment)


def choose_branches(inquiry: AskContext, wording: Wording, most_frames: int) -> list[Branch]:
    graded = _by_reading(inquiry) if inquiry.can_reason else []
    if not inquiry.can_reason:
        inquiry.substitute("tree.score", "search scored the scenes, in place of reading them")
    named = [] if graded else named_scenes(inquiry, wording, most_frames)
    graded = named or _with_hits(inquiry, graded)
    relevant = [each for each in graded if each.weight > _weight(RELEVANT)]
    scenes = max(inquiry.footage.count_scenes(), len(graded))
    if len(relevant) > GLOBAL_SHARE * scenes:
        chosen = evenly(sorted(relevant, key=lambda each: each.place), most_frames)
        branches, layer = [_branch(inquiry, each, 1) for each in chosen], "first layer"
    else:
        branches, layer = _deep(inquiry, relevant or graded, most_frames), "deep nodes"
    frames = sum(len(each.times) for each in branches)
    detail = f"{len(relevant)} of {scenes} scenes are relevant: {frames} frames from the {layer}"
    inquiry.note("tree.expand", detail)
    return branches


def _by_reading(inquiry: AskContext) -> list[Segment]:
    def grade(run: SceneRun) -> Grades:
        return inquiry.fill(
            prompt(__package__, "grade_scenes"), Grades, [run.place], scenes=run.as_data()
        )

    step, graded = "tree.score", []
    for run, grades in inquiry.map(step, inquiry.models.llm, grade, runs_to_read(inquiry, step)):
        named = (run.segment(each.scene, _weight(each.relevance)) for each in grades.scenes)
        found = [each for each in named if each and each.weight]
        inquiry.has_read(run.window, run.start, run.end)
        inquiry.note(step, f"read {run}: {len(found)} scenes above 1")
        graded += found
    return graded


def _with_hits(inquiry: AskContext, graded: list[Segment]) -> list[Segment]:
    """Search grades what no reader did: footage may have no caption yet. Best first."""
    scenes = {each.place: each for each in graded}
    hits = inquiry.footage.search(inquiry.question, _HITS_GRADED)
    for hit, points in hits:
        weight = _weight(3 - (hits[0][1] - points) / _POINTS_PER_GRADE)
        if hit.place in scenes:
            scenes[hit.place] = replace(hit, weight=scenes[hit.place].weight)
        elif weight and not (graded and hit.caption):
            scenes[hit.place] = replace(hit, weight=weight)
    return sorted(scenes.values(), key=lambda each: -each.weight)


def _deep(inquiry: AskContext, segments: list[Segment], most_frames: int) -> list[Branch]:
    branches: list[Branch] = []
    for segment in segments:
        if (room := most_frames - sum(len(each.times) for each in branches)) <= 0:
            break
        branch = _branch(inquiry, segment, _DEPTH if segment.weight > _weight(RELEVANT) else 1)
        branches.append(replace(branch, times=evenly(branch.times, room)))
    return branches


def _branch(inquiry: AskContext, segment: Segment, depth: int) -> Branch:
    frames = inquiry.footage.keyframes(segment.window, segment.start, segment.end)
    times = sorted(map(_central, _leaves(frames, depth))) if frames else [segment.time]
    return Branch(segment.at(min(times, key=lambda time: abs(time - segment.time))), times)


def _leaves(frames: Keyframes, depth: int) -> list[Keyframes]:
    vectors = np.stack([each.vector for each in frames])
    if depth == 1 or (vectors @ vectors.T).min() >= _SAME_COSINE:
        return [frames]
    # Starting from the earlier and the later half makes k-means give the same result each time.
    halves = (np.arange(len(frames)) >= len(frames) / 2).astype(np.int32)[:, None]
    until = (cv2.TERM_CRITERIA_MAX_ITER, _KMEANS_STEPS, 0)
    labels = cv2.kmeans(vectors, 2, halves, until, 1, cv2.KMEANS_USE_INITIAL_LABELS)[1].ravel()
    sides = ([e for e, label in zip(frames, labels, strict=True) if label == n] for n in (0, 1))
    return [leaf for side in sides for leaf in _leaves(side, depth - 1)]


def _central(frames: Keyframes) -> float:
    vectors = np.stack([each.vector for each in frames])
    return frames[int(np.argmax(vectors @ vectors.mean(axis=0)))].time


def _weight(grade: float) -> float:
    return min(1.0, max(0.0, (grade - 1) / 2))
