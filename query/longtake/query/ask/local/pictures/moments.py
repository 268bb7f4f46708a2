"""Answers with times in the footage: when something is seen, or where an able model should look."""

from longtake.core.text.times import clock
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, format_segments
from longtake.query.ask.local.pictures.frame_scores import MIN_FOUND_SCORE
from longtake.query.ask.local.pictures.frames import (
    Frame,
    find_frames,
    frame_at,
    premise_features,
    shows_names,
)
from longtake.query.ask.local.pictures.sights import as_seen
from longtake.query.ask.steps.candidates import MIN_HIT_WEIGHT, named_spans
from longtake.query.ask.wording.options import letter_nearest
from longtake.query.ask.wording.visual import asks_for_the_first, description_of

_MAX_MOMENTS = 5
_EARLIER_SCENES = 100
# A first appearance is often a poorer match than the best.
_MAX_SCORE_BEHIND, _MAX_ONSET_BEHIND = 3.0, 1.5
# For a guess at a count: the background alone scores nearly as well as the event.
_MIN_OCCURRENCE_WEIGHT = 0.4


def find_moment(context: AskContext, opening: str = "At") -> Conclusion:
    """Answer "When does it appear?" with the time of the best frame, if a look confirms it."""
    if not (frames := find_frames(context)):
        return Conclusion()
    question, description = context.question, description_of(context.question)
    frame = _earliest(context, frames) if asks_for_the_first(question) else _onset(context, frames)
    scene = frame.segment
    features = premise_features(context, frame, context.wording.things, description)
    if features is None:
        return Conclusion()
    stream = f" in {scene.window.stream.name}" if context.footage.windows[1:] else ""
    answer = f"{opening} {clock(scene.time)}{stream}."
    return as_seen(answer, Finding(scene, description), features)


def best_moments(context: AskContext) -> Conclusion:
    """Decline a question that takes reasoning, and cite the scenes that match it, if any do."""
    text = context.wording.counted or context.question
    if spans := named_spans(context):
        found = context.footage.search_in(text, _MAX_MOMENTS, spans)
    else:
        hits = context.footage.search(text, _MAX_MOMENTS)
        found = [hit for hit, score in hits if score >= MIN_FOUND_SCORE]
    moments = [moment for moment in found if moment.weight >= MIN_HIT_WEIGHT]
    detail = f"the best moments, in place of reasoning: {format_segments(moments)}"
    context.note_substitute("answer", detail)
    guess = sum(moment.weight >= _MIN_OCCURRENCE_WEIGHT for moment in moments)
    support = [Finding(moment, _note(moment)) for moment in moments]
    choice = letter_nearest(guess, context.options)
    return Conclusion(None, choice, support, needs_able_model=True)


def _onset(context: AskContext, frames: list[Frame]) -> Frame:
    """Return the first frame of the best frame's scene that is nearly as good a match."""
    best, question = frames[0], context.question
    floor = best.score(context, question) - _MAX_ONSET_BEHIND
    same = (frame for frame in frames if frame.segment.key == best.segment.key)
    good = (frame for frame in same if frame.score(context, question) >= floor)
    return min(good, key=lambda frame: frame.segment.time)


def _earliest(context: AskContext, frames: list[Frame]) -> Frame:
    """Return the first frame of the best frame's stream that is nearly as good a match."""
    best, question = frames[0], context.question
    floor = max(MIN_FOUND_SCORE, best.score(context, question) - _MAX_SCORE_BEHIND)
    hits = context.footage.search_frames(question, _EARLIER_SCENES)
    scenes = [*(hit for hit, score in hits if score >= floor), *(f.segment for f in frames[:1])]
    same = (scene for scene in scenes if scene.window is best.segment.window)
    in_order = sorted(same, key=lambda scene: scene.start)
    return frame_at(context, next(scene for scene in in_order if shows_names(context, scene)))


def _note(moment: Segment) -> str:
    return moment.quote or moment.caption or "It matches the question."
