"""Answers by quoting speech or on-screen text, for models that cannot read and reason."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from longtake.core import ranges
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, format_segments
from longtake.query.ask.context.footage import SPEECH_MARGIN_SECONDS
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.counting import mark_words_read
from longtake.query.ask.steps.present import newest_footage
from longtake.query.ask.wording.spoken import asks_for_a_quote
from longtake.query.ask.wording.topics import Topic, topic_of
from longtake.query.schemas.base import Signal

_STEP = "answer.words"
_MAX_QUOTED_LINES = 8
# A time such as 1:30 names this long.
_MOMENT_SECONDS = 1
_SHORTLIST = 20
_MIN_KEYWORD_SHARE = 0.5
# Cosines between a question and a sentence. The fewer words they share, the higher the bar.
_UNRELATED, _NEAR_MEANING, _SAME_MEANING = 0.3, 0.45, 0.55
_FEW_WORDS = 3
_MAX_RIVALS = 2
# What follows a sentence this closely may finish its thought, or answer it.
_PAUSE_SECONDS = 3


@dataclass(frozen=True)
class _Statement:
    """A line of speech or text, with its share of the question's keywords and its cosine to it."""

    segment: Segment
    signal: Signal
    share: float
    cosine: float

    @property
    def words(self) -> str:
        return self.segment.quote or ""


class QuotedAnswer(NamedTuple):
    conclusion: Conclusion
    is_final: bool
    """It stands whatever the frames show."""


def quote_named_time(context: AskContext) -> Conclusion | None:
    """Answer "what is said at 1:30" or "what is written now". Return None for other questions."""
    wording, footage = context.wording, context.footage
    if context.options or not (wording.signal and asks_for_a_quote(context.question)):
        return None
    if not (spans := newest_footage(context) if wording.about_now else named_spans(context)):
        return None

    def said(margin: float) -> list[Segment]:
        around = ((span.window, span.start - margin, span.end + margin) for span in spans)
        return [
            line for w, start, end in around for line in footage.lines_in(w, "speech", start, end)
        ]

    if wording.signal == "text":
        exact = lines = [s for span in spans if (s := footage.with_quote(span, "text")).quote]
        if not lines:
            return None  # The vision model may read what the index lacks.
    elif wording.span and wording.span[1] - wording.span[0] > _MOMENT_SECONDS:
        exact = lines = said(0)
    else:
        # If nothing is said at that moment, what is said nearby is given as a guess.
        exact = said(_MOMENT_SECONDS)
        lines = exact or said(SPEECH_MARGIN_SECONDS)
    detail = f"the {wording.signal} itself, in place of reasoning: {format_segments(spans)}"
    context.note_substitute("answer", detail)
    mark_words_read(context, wording.signal, spans)
    return replace(_quote(lines), sure=bool(exact))


def quote_all_speech(context: AskContext) -> Conclusion:
    """Answer "what is said" with the first few sentences, since the question names no part."""
    lines: list[Segment] = []
    limit = _MAX_QUOTED_LINES
    for span in all_footage(context):
        heard = ranges.within(span.window.progress.done.heard, [span.range])
        for start, end in heard if len(lines) <= limit else ():
            lines += context.footage.lines_in(span.window, "speech", start, end, limit + 1)
    context.note_substitute("answer", "the speech itself, in place of reasoning")
    quoted = _quote(lines[:limit])
    return replace(quoted, answer=f"{quoted.answer} \u2026") if lines[limit:] else quoted


def quote_best_statement(context: AskContext, spans: list[Segment]) -> QuotedAnswer | None:
    """Return the sentence or text that best answers the question, within any given `spans`."""
    topic, asked = topic_of(context.question), context.wording.signal
    if topic.is_visual or not topic.words:
        return None
    statements = (s for s in _statements(context, topic) if topic.has_answer_type(s.words))
    if not (found := [s for s in statements if not spans or any(map(s.segment.overlaps, spans))]):
        context.note(_STEP, "nothing that is said or written answers it")
        return None
    best, *others = sorted(found, key=lambda s: (-(s.share + s.cosine), s.segment.key))
    rivals = [other for other in others if other.share >= best.share and not _repeats(other, best)]
    context.note_substitute(_STEP, f"the words that match, in place of reading: {best.segment}")
    is_complete = best.share == 1 and not topic.is_one_noun
    is_clear = len(topic.words) > 1 or best.cosine >= _UNRELATED
    sure = is_complete and is_clear and not rivals and topic.is_answered_by(best.words)
    support = [Finding(s.segment, s.words) for s in (best, *rivals[:_MAX_RIVALS])]
    is_final = is_complete or asked == best.signal
    return QuotedAnswer(Conclusion(best.words, None, support, sure), is_final)


def _quote(lines: list[Segment]) -> Conclusion:
    findings = [Finding(line, line.quote or "") for line in lines]
    return Conclusion(" ".join(finding.observation for finding in findings) or None, None, findings)


def _statements(context: AskContext, topic: Topic) -> Iterator[_Statement]:
    asked, keywords = context.wording.signal, " ".join(topic.words)
    signals: tuple[Signal, ...] = ("text",) if asked == "text" else ("speech", "text")
    for signal in signals:
        for line, cosine in context.footage.lines_like(
            signal, topic.question, keywords, _SHORTLIST
        ):
            statement = _Statement(line, signal, topic.share_in(line.quote or ""), cosine)
            if _is_on_topic(statement, topic) or (signal == asked and statement.share == 1):
                yield _with_next(context, statement, topic) if signal == "speech" else statement


def _is_on_topic(statement: _Statement, topic: Topic) -> bool:
    share, cosine = statement.share, statement.cosine
    if share == 1:
        return cosine >= _UNRELATED or not topic.is_one_noun
    if share >= _MIN_KEYWORD_SHARE:
        return cosine >= (_UNRELATED if topic.has_things(statement.words) else _SAME_MEANING)
    # A label on screen, or a remark, is near in meaning to any long question about such things.
    if statement.signal != "speech":
        return False
    if len(topic.words) > _FEW_WORDS:
        return cosine >= _SAME_MEANING and share > 0
    return cosine >= (_NEAR_MEANING if topic.has_things(statement.words) else _SAME_MEANING)


def _with_next(context: AskContext, statement: _Statement, topic: Topic) -> _Statement:
    """Add the next sentence to one that only raises the matter, or has only part of the answer."""
    said, words = statement.segment, statement.words
    near = context.footage.lines_in(said.window, "speech", said.end, said.end + _PAUSE_SECONDS)
    if not (following := next((line for line in near if line.start > said.start), None)):
        return statement
    both = f"{words} {following.quote}"
    share = topic.share_in(both)
    if topic.is_answered_by(words) and topic.has_answer_type(words) and share == statement.share:
        return statement
    return replace(statement, segment=replace(said, end=following.end, quote=both), share=share)


def _repeats(one: _Statement, other: _Statement) -> bool:
    return one.words.casefold() in other.words.casefold() or (
        one.signal == other.signal == "speech" and one.segment.overlaps(other.segment)
    )
