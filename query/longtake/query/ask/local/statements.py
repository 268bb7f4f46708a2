"""Answers with the sentence that says it, for models that cannot read and reason."""

from dataclasses import dataclass, replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.wording.question import Wording
from longtake.query.ask.wording.topics import Topic, topic_of
from longtake.query.schemas.base import Signal

STEP = "answer.words"
_SHORTLIST = 20
_LEAST_SHARE = 0.5
# Cosines between a question and a sentence. The fewer words they share, the higher the bar.
_UNRELATED, _NEAR_MEANING, _SAME_MEANING = 0.3, 0.45, 0.55
_FEW_WORDS = 3
_MOST_RIVALS = 2
# What follows a sentence this closely may finish its thought, or answer it.
_PAUSE_SECONDS = 3


@dataclass(frozen=True)
class Statement:
    """A sentence or a block of text that may answer the question."""

    segment: Segment
    signal: Signal
    share: float
    cosine: float

    @property
    def words(self) -> str:
        return self.segment.quote or ""

    @property
    def points(self) -> float:
        return self.share + self.cosine


@dataclass(frozen=True)
class Stated:
    conclusion: Conclusion
    is_outright: bool
    """It stands whatever the pictures show."""


def find_statement(inquiry: AskContext, wording: Wording, spans: list[Segment]) -> Stated | None:
    """Return None unless some words may answer the question. `spans` narrow where to look."""
    topic = topic_of(inquiry.question)
    if topic.is_of_pictures or not topic.words:
        return None
    found = [
        each
        for each in _candidates(inquiry, topic, wording.words)
        if not spans or any(each.segment.overlaps(span) for span in spans)
    ]
    if not found:
        inquiry.note(STEP, "nothing that is said or written answers it")
        return None
    best, *others = sorted(found, key=lambda each: (-each.points, each.segment.place))
    rivals = [e for e in others if e.share >= best.share and not _repeats(e, best)]
    inquiry.substitute(STEP, f"the words that match, in place of reading: {best.segment}")
    is_outright = best.share == 1 and not topic.is_mere_thing
    is_clear = len(topic.words) > 1 or best.cosine >= _UNRELATED
    sure = is_outright and is_clear and not rivals and topic.is_settled_by(best.words)
    support = [Finding(each.segment, each.words) for each in (best, *rivals[:_MOST_RIVALS])]
    is_asked_for = wording.words == best.signal
    return Stated(Conclusion(best.words, None, support, sure), is_outright or is_asked_for)


def _candidates(inquiry: AskContext, topic: Topic, asked: Signal | None) -> list[Statement]:
    signals: tuple[Signal, ...] = ("text",) if asked == "text" else ("speech", "text")
    found = []
    for signal in signals:
        query = inquiry.question, " ".join(topic.words)
        for segment, cosine in inquiry.footage.lines_like(signal, *query, _SHORTLIST):
            statement = Statement(segment, signal, topic.share_in(segment.quote or ""), cosine)
            if _is_about_it(statement, topic) or (signal == asked and statement.share == 1):
                found.append(_completed(inquiry, statement, topic))
    return [each for each in found if topic.fits(each.words)]


def _is_about_it(statement: Statement, topic: Topic) -> bool:
    share, cosine = statement.share, statement.cosine
    if share == 1:
        return cosine >= _UNRELATED or not topic.is_mere_thing
    if share >= _LEAST_SHARE:
        return cosine >= (_UNRELATED if topic.has_its_things(statement.words) else _SAME_MEANING)
    # A label on screen, or a remark, is near in meaning to any long question about such things.
    if statement.signal != "speech":
        return False
    if len(topic.words) > _FEW_WORDS:
        return cosine >= _SAME_MEANING and share > 0
    return cosine >= (_NEAR_MEANING if topic.has_its_things(statement.words) else _SAME_MEANING)


def _completed(inquiry: AskContext, statement: Statement, topic: Topic) -> Statement:
    """Add the next sentence to one that only raises the matter, or has only a part of it."""
    said, words = statement.segment, statement.words
    if statement.signal != "speech":
        return statement
    near = inquiry.footage.lines_in(said.window, "speech", said.end, said.end + _PAUSE_SECONDS)
    if not (following := next((each for each in near if each.start > said.start), None)):
        return statement
    both = f"{words} {following.quote}"
    share = topic.share_in(both)
    if topic.is_settled_by(words) and topic.fits(words) and share == statement.share:
        return statement
    return replace(statement, segment=replace(said, end=following.end, quote=both), share=share)


def _repeats(one: Statement, other: Statement) -> bool:
    return one.words.casefold() in other.words.casefold() or (
        one.signal == other.signal == "speech" and one.segment.overlaps(other.segment)
    )
