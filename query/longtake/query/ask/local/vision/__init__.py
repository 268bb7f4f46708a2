"""Stand-ins for a small vision model, which takes one frame at a time and a very short prompt."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from longtake.core.models.protocols import ChatRequest
from longtake.core.text.folding import folded_words
from longtake.core.text.prompts import prompt
from longtake.query.ask.context.budget import OverLimit
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, only_relevant, top
from longtake.query.ask.steps.conclusion import conclude, is_agreed
from longtake.query.ask.steps.counting import COUNT_STEP, Unit
from longtake.query.ask.steps.frame_batches import FrameBatch
from longtake.query.ask.strategies.hicrew.captions import CAPTION_STEP
from longtake.query.ask.strategies.hicrew.planning import Profile
from longtake.query.ask.strategies.mrvideo.intention import Intention
from longtake.query.ask.strategies.uniform import UNIFORM_STEP, affordable_moments
from longtake.query.ask.wording.options import letter_quoted
from longtake.query.ask.wording.replies import founded_reply, may_be_a_name, may_draw_a_name
from longtake.query.ask.wording.topics import new_stems
from longtake.query.ask.wording.visual import capitalised_words
from longtake.query.reading.reply_cache import ReplyCache

_SHORT_REPLY_TOKENS = 16
_ANSWER_TOKENS, _CAPTION_TOKENS = 24, 32
_UNFOUNDED = "The reply is left out: it had a name, number or quote that was not read or heard."
_UNIFORM_FRAMES = 8


class _FrameReply(BaseModel):
    text: str


class _ChoiceScores(BaseModel):
    chances: list[float]


def look_at_best_frames(
    context: AskContext,
    step: str,
    segments: Sequence[Segment],
    query: str,
    share: float,
    look_again: bool,
) -> list[Finding]:
    detail = "the question itself on one frame, in place of a query on many"
    context.note_substitute(step, detail)
    return look_at_each(context, step, segments)


def look_at_even_frames(context: AskContext) -> Conclusion:
    moments = affordable_moments(context, _UNIFORM_FRAMES, per_call=1)
    detail = "the question on each frame alone, in place of all together"
    context.note_substitute(UNIFORM_STEP, detail)
    return conclude(context, look_at_each(context, UNIFORM_STEP, moments))


def skip_global_query(context: AskContext, intention: Intention) -> list[str]:
    context.note_substitute("inspect.global", "left out: a small model cannot compare frames")
    return []


def caption_each_frame(
    context: AskContext, profile: Profile, chosen: list[FrameBatch]
) -> list[tuple[Segment, str]]:
    context.note_substitute("captions.prompt", "the question itself, in place of a visual prompt")
    context.note_substitute(CAPTION_STEP, "each frame alone, in place of several together")
    frames = [batch.segment.at(time) for batch in chosen for time in batch.times]
    caption = partial(_reply, context, "", _CAPTION_TOKENS)
    replies = context.map(CAPTION_STEP, context.models.vlm, caption, frames)
    return [(frame, said) for frame, said in replies if said]


def decline_to_count(
    context: AskContext, segments: Sequence[Segment], query: str, unit: Unit | None = None
) -> Conclusion:
    context.note_substitute(COUNT_STEP, "left out: a small model cannot make out events")
    support = [Finding(s, s.caption or "It matches the question.") for s in segments]
    return Conclusion(support=support, needs_able_model=bool(support))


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


def chances_shown(
    context: AskContext, step: str, frame: Segment, things: Sequence[str]
) -> list[float]:
    """Return the vision model's probability that a frame shows each thing."""

    def look(thing: str) -> float:
        asked = f"Does this picture show {context.footage.without_names(thing)}?"
        return _score_choices(context, "is_shown", frame, asked, ["Yes", "No"])[0]

    looks = context.map(step, context.models.vlm, look, things)
    for thing, chance in looks:
        context.note_look(step, frame, f"{thing}: {chance:.2f}")
    return [chance for _, chance in looks]


def chance_of_yes(context: AskContext, step: str, frames: Sequence[Segment]) -> list[float]:
    """Return, for each frame, the vision model's probability that the answer is yes."""
    asked = context.footage.without_names(context.question)

    def look(frame: Segment) -> float:
        return _score_choices(context, "is_shown", frame, asked, ["Yes", "No"])[0]

    looks = context.map(step, context.models.vlm, look, frames)
    for frame, chance in looks:
        context.note_look(step, frame, f"yes: {chance:.2f}")
    return [chance for _, chance in looks]


def look_at_each(context: AskContext, step: str, segments: Sequence[Segment]) -> list[Finding]:
    """Ask the question of each segment's frame."""
    looks = context.map(step, context.models.vlm, partial(_look, context, step), segments)
    for segment, finding in looks:
        context.note_look(step, segment, finding.observation)
    return [finding for _, finding in looks]


def only_character(context: AskContext, segment: Segment) -> str | None:
    """For a "who" question, return the name of the scene's only character, if it has a name."""
    asked, footage = folded_words(context.question), context.footage
    if asked[:1] not in (["who"], ["whos"]):
        return None
    present = (e for s in footage.scenes(segment.window, *segment.range) for e in s.entities)
    names = {entity.name for entity in present if entity.kind == "character"}
    if len(names) != 1 or not names <= {entity.name for entity in footage.named_entities(segment)}:
        return None
    return names.pop() if set(folded_words(*names)).isdisjoint(asked) else None


def _look(context: AskContext, step: str, segment: Segment) -> Finding:
    """Answer from a segment's quote or named character if possible, or else from its frame."""
    options, quote, name = context.options, segment.quote or "", only_character(context, segment)
    if letter := letter_quoted(f"{quote} {name or ''}", context.question, options):
        return Finding(segment, options[letter], {letter: 1})
    words = f"Words in the video: {json.dumps(quote, ensure_ascii=False)}\n" if quote else ""
    if options:
        chances = _score_options(context, step, segment, words)
        return Finding(segment, options[top(chances)], chances)
    if said := name or _reply(context, words, _ANSWER_TOKENS, segment):
        return Finding(segment, said, {said: 1})
    return Finding(segment, _UNFOUNDED, relevant=False)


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


def _reply(context: AskContext, words: str, max_tokens: int, frame: Segment) -> str | None:
    """Ask the question of a frame. Return None if the reply has an unknown name or number."""
    vlm, asked = context.models.vlm, words + context.footage.without_names(context.question)
    name = "answer_in_full" if may_draw_a_name(context.question) else "answer_briefly"
    speech, written = context.footage.words(frame)
    known = " ".join([context.question, speech, *written])

    def send(metered: ChatRequest) -> _FrameReply:
        return _FrameReply(text=vlm.generate(metered))

    def reply_to(instructions: str) -> str:
        request = _request(context, instructions, frame, asked, max_tokens)
        return context.call(
            vlm, request, [replace(frame, start=frame.time)], _FrameReply, send
        ).text

    said = founded_reply(reply_to(name), known)
    if said and name != "answer_in_full" and may_be_a_name(said, context.question):
        # Inside a sentence, only a name keeps its capital.
        names = capitalised_words(reply_to("answer_in_full")) - set(folded_words(known))
        return said if names.isdisjoint(folded_words(said)) else None
    return said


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
