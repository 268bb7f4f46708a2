"""Stand-ins for a small vision model, which takes one frame at a time and a very short prompt."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from pydantic import BaseModel

from longtake.core.models.protocols import ChatRequest
from longtake.core.text.folding import folded_words
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.budget import OverLimit
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, only_relevant, top
from longtake.query.ask.steps.conclusion import conclude, is_agreed
from longtake.query.ask.steps.inspection import FrameBatch
from longtake.query.ask.strategies.hicrew.captions import CAPTION_STEP
from longtake.query.ask.strategies.hicrew.planning import Profile
from longtake.query.ask.strategies.mrvideo.intention import Intention
from longtake.query.ask.strategies.uniform import UNIFORM_STEP, affordable_moments
from longtake.query.ask.wording.options import letter_quoted
from longtake.query.ask.wording.topics import new_stems
from longtake.query.reading.reply_cache import ReplyCache

# The chance of "yes" that counts as seeing something. It is over a half, as the model leans to yes.
MIN_YES_CHANCE = 0.6
_SHORT_REPLY_TOKENS = 16
_CAPTION_TOKENS = 32
_UNIFORM_FRAMES = 8


class _FrameReply(BaseModel):
    text: str


class _ChoiceScores(BaseModel):
    chances: list[float]


class Probe(NamedTuple):
    """A frame, and something to look for in it."""

    frame: Segment
    thing: str

    def __str__(self) -> str:
        return f"{self.thing} in {self.frame}"


def look_at_best_frames(
    context: AskContext, step: str, segments: Sequence[Segment], query: str, share: float
) -> list[Finding]:
    detail = "the question itself on one frame, in place of a query on many"
    context.note_substitute(step, detail)
    return _look_at_each(context, step, segments)


def look_at_even_frames(context: AskContext) -> Conclusion:
    moments = affordable_moments(context, _UNIFORM_FRAMES, per_call=1)
    detail = "the question on each frame alone, in place of all together"
    context.note_substitute(UNIFORM_STEP, detail)
    return conclude(context, _look_at_each(context, UNIFORM_STEP, moments))


def skip_global_query(context: AskContext, intention: Intention) -> list[str]:
    context.note_substitute("inspect.global", "left out: a small model cannot compare frames")
    return []


def caption_each_frame(
    context: AskContext, profile: Profile, chosen: list[FrameBatch]
) -> list[tuple[Segment, str]]:
    context.note_substitute("captions.prompt", "the question itself, in place of a visual prompt")
    context.note_substitute(CAPTION_STEP, "each frame alone, in place of several together")
    frames = [batch.segment.at(time) for batch in chosen for time in batch.times]
    caption = partial(_reply, context, context.question, _CAPTION_TOKENS)
    return context.map(CAPTION_STEP, context.models.vlm, caption, frames)


def is_agreed_and_confirmed(context: AskContext, findings: Sequence[Finding], answer: str) -> bool:
    """Like `is_agreed`, but a free-form answer's words must also be in a caption or quote.

    A small model answers whatever it is asked, while captions and quotes never saw the question.
    """
    if not is_agreed.original(context, findings, answer):
        return False
    wanted = new_stems(answer, context.question)
    voters = (f.segment for f in only_relevant(findings) if f.scores and f.segment.has_picture)
    known = (new_stems(f"{voter.caption or ''} {voter.quote or ''}", "") for voter in voters)
    return bool(context.options) or (bool(wanted) and any(wanted <= stems for stems in known))


def look_for(context: AskContext, step: str, probes: Sequence[Probe]) -> list[tuple[Probe, float]]:
    """Return each probe with the vision model's probability that `frame` shows `thing`."""

    def look(probe: Probe) -> float:
        asked = f"Does this picture show {context.footage.without_names(probe.thing)}?"
        return _score_choices(context, "is_shown", probe.frame, asked, ["Yes", "No"])[0]

    looks = context.map(step, context.models.vlm, look, probes)
    for probe, chance in looks:
        context.mark_looked_at(probe.frame)
        context.note(step, f"{probe}: {chance:.2f}")
    return looks


def _look_at_each(context: AskContext, step: str, segments: Sequence[Segment]) -> list[Finding]:
    looks = context.map(step, context.models.vlm, partial(_look, context, step), segments)
    for segment, finding in looks:
        context.note_look(step, segment, finding.observation)
    return [finding for _, finding in looks]


def _look(context: AskContext, step: str, segment: Segment) -> Finding:
    """Answer from a segment's quote or named character if possible, or else from its frame."""
    options, quote, name = context.options, segment.quote or "", _who(context, segment)
    if letter := letter_quoted(f"{quote} {name or ''}", context.question, options):
        return Finding(segment, options[letter], {letter: 1})
    words = f"Words in the video: {json.dumps(quote, ensure_ascii=False)}\n" if quote else ""
    if options:
        chances = _score_options(context, step, segment, words)
        return Finding(segment, options[top(chances)], chances)
    said = name or _reply(context, words + context.question, _SHORT_REPLY_TOKENS, segment)
    return Finding(segment, said, {said: 1})


def _score_options(context: AskContext, step: str, frame: Segment, words: str) -> dict[str, float]:
    """Score the options as listed and reversed, and average, as the model favours early ones."""
    letters, replies = list(context.options), list[dict[str, float]]()
    for order in (letters, letters[::-1]):
        shown = zip(letters, order, strict=True)
        choices = "\n".join(f"{label}. {context.options[letter]}" for label, letter in shown)
        asked = f"{words}Question: {context.question}\nChoices:\n{choices}"
        try:
            chances = _score_choices(context, "pick_option", frame, asked, letters)
        except OverLimit as error:
            if not replies:
                raise
            context.note_limit(step, f"{frame}, in the other order: {error}")
        else:
            replies.append(dict(zip(order, chances, strict=True)))
    return {letter: sum(reply[letter] for reply in replies) / len(replies) for letter in letters}


def _who(context: AskContext, segment: Segment) -> str | None:
    """For a "who" question, return the name of the scene's only named character, if any."""
    asked = folded_words(context.question)
    if asked[:1] not in (["who"], ["whos"]):
        return None
    names = {one.name for one in context.footage.named_entities(segment) if one.kind == "character"}
    return names.pop() if len(names) == 1 and not set(folded_words(*names)) & set(asked) else None


def _reply(context: AskContext, asked: str, max_tokens: int, frame: Segment) -> str:
    vlm, request = context.models.vlm, _request(context, "answer_briefly", frame, asked, max_tokens)

    def send(metered: ChatRequest) -> _FrameReply:
        return _FrameReply(text=vlm.generate(metered))

    return context.call(vlm, request, [replace(frame, start=frame.time)], _FrameReply, send).text


def _score_choices(
    context: AskContext, name: str, frame: Segment, asked: str, choices: list[str]
) -> list[float]:
    vlm, request = context.models.vlm, _request(context, name, frame, asked, _SHORT_REPLY_TOKENS)

    def send(metered: ChatRequest) -> _ChoiceScores:
        return _ChoiceScores(chances=vlm.score_choices(metered, choices))

    sources = [replace(frame, start=frame.time)]
    return context.call(vlm, request, sources, _ChoiceScores, send, *choices).chances


def _request(
    context: AskContext, name: str, frame: Segment, asked: str, tokens: int
) -> ChatRequest:
    """Build a vision request about one frame, with a cache entry for the encoded frame."""
    (picture,) = context.footage.pictures(frame.window, [frame.time])
    cached = ReplyCache.at(frame.window, frame.time, context.models.vlm.name, picture)
    features = cached if context.use_cache else None
    return ChatRequest(prompt(__package__, name), asked, [picture], tokens, features=features)
