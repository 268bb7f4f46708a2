"""What a small vision model can do: one frame at a time, with the question itself as the prompt."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.budget import OverLimit
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Finding, Segment
from longtake.query.ask.wording.options import letter_quoted

_SHORT_REPLY_TOKENS = 16
_CAPTION_TOKENS = 32


@dataclass(frozen=True)
class _Sought:
    frame: Segment
    thing: str

    def __str__(self) -> str:
        return f"{self.thing} in {self.frame}"


def glance_at(inquiry: AskContext, step: str, segments: Sequence[Segment]) -> list[Finding]:
    looks = inquiry.map(
        step, inquiry.models.vlm, lambda each: _glance(inquiry, step, each), segments
    )
    for segment, finding in looks:
        inquiry.has_looked_at(segment)
        inquiry.note(step, f"{segment}: {finding.observation}")
    return [finding for _, finding in looks]


def describe(
    inquiry: AskContext, step: str, frames: Sequence[Segment]
) -> list[tuple[Segment, str]]:
    def caption(frame: Segment) -> str:
        return inquiry.say("answer_briefly", frame, inquiry.question, _CAPTION_TOKENS)

    return inquiry.map(step, inquiry.models.vlm, caption, frames)


def look_for(
    inquiry: AskContext, step: str, sought: Sequence[tuple[Segment, str]]
) -> list[tuple[Segment, str, float]]:
    """Return the chance that each frame shows what is sought in it."""

    def look(search: _Sought) -> float:
        asked = f"Does this picture show {inquiry.footage.without_names(search.thing)}?"
        return inquiry.weigh("is_shown", search.frame, asked, ["Yes", "No"])[0]

    looks = inquiry.map(step, inquiry.models.vlm, look, [_Sought(*each) for each in sought])
    for search, chance in looks:
        inquiry.has_looked_at(search.frame)
        inquiry.note(step, f"{search}: {chance:.2f}")
    return [(search.frame, search.thing, chance) for search, chance in looks]


def listen_to(inquiry: AskContext, step: str, segment: Segment) -> Finding:
    """Where there is no picture, what is said is all that there is to find."""
    said = segment.quote or inquiry.footage.words(segment)[0]
    inquiry.has_looked_at(segment)
    inquiry.note(step, f"{segment} has only sound: {said or 'nothing is said'}")
    answer = letter_quoted(said, inquiry.question, inquiry.options) if inquiry.options else said
    return Finding(segment, said, {answer: 1} if answer else {}, relevant=bool(said))


def _glance(inquiry: AskContext, step: str, segment: Segment) -> Finding:
    options, quote = inquiry.options, segment.quote or ""
    name = _who(inquiry, segment)
    if letter := letter_quoted(f"{quote} {name or ''}", inquiry.question, options):
        return Finding(segment, options[letter], {letter: 1})
    words = f"Words in the video: {json.dumps(quote, ensure_ascii=False)}\n" if quote else ""
    if options:
        chances = _weigh_options(inquiry, step, segment, words)
        return Finding(segment, options[max(chances, key=chances.__getitem__)], chances)
    asked = words + inquiry.question
    said = name or inquiry.say("answer_briefly", segment, asked, _SHORT_REPLY_TOKENS)
    return Finding(segment, said, {said: 1})


def _weigh_options(
    inquiry: AskContext, step: str, segment: Segment, words: str
) -> dict[str, float]:
    """Ask in both orders, since a small model leans to the first letters."""
    letters, replies = list(inquiry.options), list[dict[str, float]]()
    for order in (letters, letters[::-1]):
        shown = zip(ascii_uppercase, order, strict=False)
        choices = "\n".join(f"{letter}. {inquiry.options[each]}" for letter, each in shown)
        asked = f"{words}Question: {inquiry.question}\nChoices:\n{choices}"
        try:
            weighed = inquiry.weigh("pick_option", segment, asked, letters)
        except OverLimit as error:
            if not replies:
                raise
            inquiry.cut_short(step, f"{segment}, in the other order: {error}")
        else:
            replies.append(dict(zip(order, weighed, strict=True)))
    return {letter: sum(each[letter] for each in replies) / len(replies) for letter in letters}


def _who(inquiry: AskContext, segment: Segment) -> str | None:
    """Answer "who" with a name, where the scene has just one named character."""
    asked = folded_words(inquiry.question)
    if asked[:1] not in (["who"], ["whos"]):
        return None
    named = inquiry.footage.named_there(segment)
    names = {each.name for each in named if each.kind == "character"}
    return names.pop() if len(names) == 1 and not set(folded_words(*names)) & set(asked) else None
