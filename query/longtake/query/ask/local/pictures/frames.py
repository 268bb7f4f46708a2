"""Finds the frames that an open question is about, and checks what it assumes of them."""

from typing import NamedTuple

import numpy as np

from longtake.core.media.pictures import from_jpeg
from longtake.core.text.folding import folded_words
from longtake.core.vectors import Vector
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Segment, format_segments
from longtake.query.ask.local.confidence import bounded_odds
from longtake.query.ask.local.pictures.frame_scores import FrameScorer
from longtake.query.ask.local.vision import chances_shown
from longtake.query.ask.steps.candidates import even_moments, named_scenes, named_spans
from longtake.query.ask.steps.present import newest_footage
from longtake.query.ask.wording.things import has_subject, with_article
from longtake.query.ask.wording.visual import capitalised_words

CHECK_STEP = "answer.check"
_SCENES, _NAMED_SCENES, _TYPICAL_OF, _STREAMS_NOW = 5, 32, 16, 16
# Below this score no answer gets enough confidence, so the look is saved.
_MIN_SCORE = -3.0
# A frame that a time or a name points to is as surely the right one as a good match is.
_POINTED_SCORE = 3.0
_MAX_THINGS = 4
# Features are kept within the range that their weights were fitted on.
_MAX_SCORE, _MAX_ODDS = 6.0, 3.0


class Frame(NamedTuple):
    """One frame, with the frame model's vector of it."""

    segment: Segment
    vector: Vector

    def score(self, context: AskContext, text: str) -> float:
        """Return the frame model's log-odds that this frame shows what the text describes."""
        return float(context.footage.frame_scores(self.vector[None], text)[0])


def find_frames(context: AskContext) -> list[Frame]:
    """Return the frames that may answer the question, best first."""
    question, footage = context.question, context.footage
    if context.wording.about_now:
        newest = [segment for segment in newest_footage(context) if segment.has_picture]
        if newest[_STREAMS_NOW:]:
            context.note_limit("now", f"only the first {_STREAMS_NOW} streams are looked at")
        frames = [_embedded(context, segment) for segment in newest[:_STREAMS_NOW]]
    elif named := named_scenes(context, _NAMED_SCENES):
        frames = _stored(context, named) or [
            _embedded(context, s) for s in named[:1] if s.has_picture
        ]
    elif _has_names(context):
        frames = _stored(context, [hit for hit, _ in footage.search(question, 2 * _SCENES)])
    elif has_subject(question):
        frames = _stored(context, [hit for hit, _ in footage.search_frames(question, _SCENES)])
        frames = [frame for frame in frames if frame.score(context, question) >= _MIN_SCORE]
    else:
        frames = _stored(context, even_moments(footage, _TYPICAL_OF))
    frames = _with_names(context, frames)
    if has_subject(question):
        frames.sort(key=lambda frame: -frame.score(context, question))
    elif frames:
        typical = np.mean([frame.vector for frame in frames], axis=0)
        frames.sort(key=lambda frame: -float(frame.vector @ typical))
    best = format_segments(frame.segment for frame in frames[:1])
    context.note_substitute("intention.map", f"by the frame model, in place of reading: {best}")
    return frames


def frame_at(context: AskContext, segment: Segment) -> Frame:
    """Return the frame at a segment's time, with a stored vector if there is one for it."""
    stored = context.footage.keyframes(segment.window, segment.time, segment.time + 0.001)
    is_current = stored and not context.wording.about_now
    return Frame(segment, stored[0].vector) if is_current else _embedded(context, segment)


def premise_features(
    context: AskContext, frame: Frame, things: list[str], description: str
) -> dict[str, float] | None:
    """Measure how well a frame fits the question. Return None if it lacks one of the things.

    `found` is the frame model's log-odds for the question, and `described` the vision model's for
    the description.
    """
    if not shows_things(context, frame.segment, things):
        return None
    question = context.question
    is_pointed = context.wording.about_now or named_spans(context) or _has_names(context)
    floor = _POINTED_SCORE if is_pointed or not has_subject(question) else -_MAX_SCORE
    described = [description] if has_subject(description) else []
    return {
        "found": min(_MAX_SCORE, max(floor, frame.score(context, question))),
        "described": _odds_shown(context, frame.segment, described),
    }


def shows_things(context: AskContext, frame: Segment, things: list[str]) -> bool:
    """Say whether the vision model finds each thing that the question assumes in a frame."""
    if _odds_shown(context, frame, list(map(with_article, things[:_MAX_THINGS]))) > 0:
        return True
    context.note_substitute(CHECK_STEP, "the frame does not show all that the question assumes")
    return False


def log_odds(chance: float) -> float:
    return bounded_odds(chance, _MAX_ODDS)


def shows_names(context: AskContext, scene: Segment) -> bool:
    """Say whether each name in the question is an entity's in this scene, or is on its screen."""
    if not _has_names(context):
        return True
    asked = _names(context)
    present = " ".join(entity.name for entity in context.footage.named_entities(scene))
    _, written = context.footage.words(scene)
    known = {word for text in (present, *written) for word in folded_words(text)}
    return all(word in known or word.removesuffix("s") in known for word in asked)


def _odds_shown(context: AskContext, frame: Segment, things: list[str]) -> float:
    """Return the vision model's log-odds that a frame shows the least certain of these things."""
    chances = chances_shown(context, CHECK_STEP, frame, things)
    # A thing that a limit or a failure left unchecked is not known to be there.
    return log_odds(min(chances, default=1) if len(chances) == len(things) else 0)


def _names(context: AskContext) -> set[str]:
    """Return the question's words that have a capital, or that name an entity."""
    question = context.question
    plain = folded_words(context.footage.without_names(question))
    return capitalised_words(question) | set(folded_words(question)).difference(plain)


def _has_names(context: AskContext) -> bool:
    return bool(_names(context))


def _with_names(context: AskContext, frames: list[Frame]) -> list[Frame]:
    if not _has_names(context):
        return frames
    scenes = {frame.segment.key: frame.segment for frame in frames}
    kept = {key for key, scene in scenes.items() if shows_names(context, scene)}
    return [frame for frame in frames if frame.segment.key in kept]


def _stored(context: AskContext, scenes: list[Segment]) -> list[Frame]:
    scorer = FrameScorer(context, scenes)
    # A range that the question gives is cited as it is, and not as the scene around it.
    cited = (
        next((frame.within(s) for s in scenes if _holds(s, frame)), frame)
        for frame in scorer.frames
    )
    return list(map(Frame, cited, scorer.vectors))


def _holds(scene: Segment, frame: Segment) -> bool:
    return scene.window is frame.window and scene.start <= frame.time < scene.end


def _embedded(context: AskContext, segment: Segment) -> Frame:
    (picture,) = context.footage.pictures(segment.window, [segment.time])
    return Frame(segment, context.models.frames.embed_picture(from_jpeg(picture)))
