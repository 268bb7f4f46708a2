"""Answers an open question from one frame, and measures how well the answer is borne out."""

from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.local.pictures.frames import (
    CHECK_STEP,
    Frame,
    find_frames,
    frame_at,
    log_odds,
    premise_features,
    shows_names,
)
from longtake.query.ask.local.vision import chance_of_yes, look_at_each, only_character
from longtake.query.ask.steps.candidates import named_spans
from longtake.query.ask.strategies import run_strategy
from longtake.query.ask.wording.things import has_subject, things_in
from longtake.query.ask.wording.topics import new_stems
from longtake.query.ask.wording.visual import description_of
from longtake.query.schemas.ask import Strategy

_LOOK_STEP = "inspect.local"
# The log-odds, of about 60%, from which a look counts as a yes or as a no.
_MIN_CERTAINTY = 0.4
_MAX_SCORE_BEHIND = 1.5
# A second look at much the same picture would only repeat the first.
_SAME_PICTURE_COSINE = 0.97


def describe(context: AskContext, strategy: Strategy) -> Conclusion:
    """Answer a question about a visible thing, colour, action or place."""
    question, things = context.question, context.wording.things
    frames = find_frames(context) if strategy != "uniform" else []
    if not frames and strategy != "uniform":
        return Conclusion()
    seen = None if strategy == "auto" else _by_strategy(context, strategy)
    if strategy != "auto" and not seen:
        return Conclusion()
    frame = frame_at(context, seen.segment) if seen else frames[0]
    if (features := premise_features(context, frame, things, description_of(question))) is None:
        return Conclusion()
    if not (seen := seen or _look(context, _LOOK_STEP, frame.segment)):
        return Conclusion()
    answer = seen.observation
    if not new_stems(answer, question) and "or" not in folded_words(question):
        return _withdrawn(context, "the reply only repeats the question")
    if not _is_borne_out(context, answer, frame, frames):
        return _withdrawn(context, "neither the frame model nor a second look agrees")
    if not (has_subject(question) or context.wording.about_now or named_spans(context)):
        answer = f"At {clock(frame.segment.time)}: {answer}"
    return as_seen(answer, seen, features)


def say_yes_or_no(context: AskContext) -> Conclusion:
    """Answer a yes-or-no question about a frame, if a second frame gives the same answer."""
    if not (frames := find_frames(context)):
        return Conclusion()
    frame, question = frames[0], context.question
    # "Is the man wearing a hat?" assumes a man, and no hat.
    assumed = things_in(question, only_definite=True)
    if (features := premise_features(context, frame, assumed, "")) is None:
        return Conclusion()
    looked_at = [frame.segment, _second_frame(context, frame, frames)]
    odds = list(map(log_odds, chance_of_yes(context, _LOOK_STEP, looked_at)))
    certainty = max(min(odds), -max(odds)) if len(odds) == len(looked_at) else 0
    if certainty < _MIN_CERTAINTY:
        return _withdrawn(context, "two looks do not clearly agree")
    answer = "Yes." if odds[0] > 0 else "No."
    return as_seen(answer, Finding(frame.segment, answer), features | {"described": certainty})


def name_person(context: AskContext) -> Conclusion:
    """Answer "Who is that?" with an entity's name, if the scene has no other character."""
    if not (frames := find_frames(context)):
        return Conclusion()
    frame, scene = frames[0], frames[0].segment
    if not (name := only_character(context, scene)):
        return _withdrawn(context, "the scene does not have just one character, with a name")
    description = description_of(context.question)
    features = premise_features(context, frame, context.wording.things, description)
    return Conclusion() if features is None else as_seen(name, Finding(scene, name), features)


def as_seen(answer: str, seen: Finding, features: dict[str, float]) -> Conclusion:
    return Conclusion(answer, None, [seen], kind="pictures", features=features)


def _is_borne_out(context: AskContext, answer: str, frame: Frame, frames: list[Frame]) -> bool:
    """Say whether an answer makes the question fit its frame better, or a second look gives it."""
    question = context.question
    # Any answer adds to a question that names nothing, so there it must match by itself.
    before = frame.score(context, question) if has_subject(question) else 0
    if frame.score(context, f"{question} {answer}") > before:
        return True
    second = _look(context, CHECK_STEP, _second_frame(context, frame, frames))
    return second is not None and _agrees(context, answer, second.observation)


def _by_strategy(context: AskContext, strategy: Strategy) -> Finding | None:
    """Run a strategy, and return the look on which its answer chiefly rests."""
    found = run_strategy.original(context, strategy)
    looks = (f for f in found.support if found.answer and f.scores and f.segment.has_picture)
    return next((look for look in looks if shows_names(context, look.segment)), None)


def _look(context: AskContext, step: str, frame: Segment) -> Finding | None:
    return next((look for look in look_at_each(context, step, [frame]) if look.scores), None)


def _second_frame(context: AskContext, first: Frame, frames: list[Frame]) -> Segment:
    """Return another good match that differs from the first, or another moment of its scene."""
    floor = first.score(context, context.question) - _MAX_SCORE_BEHIND
    for frame in frames if has_subject(context.question) else ():
        differs = float(frame.vector @ first.vector) < _SAME_PICTURE_COSINE
        if differs and frame.score(context, context.question) >= floor:
            return frame.segment
    scene = first.segment
    further = max(scene.range, key=lambda edge: abs(edge - scene.time))
    return scene.at((scene.time + further) / 2)


def _agrees(context: AskContext, answer: str, other: str) -> bool:
    """Say whether another text has at least half of the words that an answer adds."""
    asked = "" if "or" in folded_words(context.question) else context.question
    wanted = new_stems(answer, asked)
    return 2 * len(wanted & new_stems(other, asked)) >= max(1, len(wanted))


def _withdrawn(context: AskContext, reason: str) -> Conclusion:
    context.note_substitute(CHECK_STEP, reason)
    return Conclusion()
