"""Wraps every strategy when both models are small, to prefer quotes and drop baseless answers.

A small model answers anything, even about what is not there. So a quote of the speech or text is
tried first, and an answer from frames is withdrawn if the footage lacks what the question assumes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from longtake.core import ranges
from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, format_segments
from longtake.query.ask.context.footage import SPEECH_MARGIN_SECONDS
from longtake.query.ask.local.frame_scores import MIN_FOUND_SCORE, find_candidates
from longtake.query.ask.local.vision import MIN_YES_CHANCE, Probe, look_for
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.counting import mark_words_read
from longtake.query.ask.steps.present import newest_footage
from longtake.query.ask.strategies import run_strategy
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.options import has_yes_or_no
from longtake.query.ask.wording.spoken import asks_for_a_quote, asks_what_is_said
from longtake.query.ask.wording.topics import Topic, has_subject, topic_of
from longtake.query.schemas.ask import Strategy
from longtake.query.schemas.base import Signal

_CHECK_STEP = "answer.check"
# The frame model overlooks small things, so below this score the vision model is asked as well.
_DOUBTFUL_SCORE = -2.0
_MAX_DOUBTS = 3
_NEGATION = regex(r"\b(?:not|never|no|none|nobody|nothing|neither|except|without)\b|n['\u2019]t\b")
_QUOTE_STEP = "answer.words"
_MAX_QUOTED_LINES = 8
# A single time, such as 1:30, stands for this much footage.
_MOMENT_SECONDS = 1
_SHORTLIST = 20
_MIN_KEYWORD_SHARE = 0.5
# Cosines between a question and a sentence. The fewer words they share, the higher the bar.
_UNRELATED, _NEAR_MEANING, _SAME_MEANING = 0.3, 0.45, 0.55
_FEW_WORDS = 3
_MAX_RIVALS = 2
# What follows a sentence this closely may finish its thought, or answer it.
_PAUSE_SECONDS = 3


def answer_with_small_models(context: AskContext, strategy: Strategy) -> Conclusion:
    if strategy != "uniform" and (quoted := _quote_named_time(context)):
        return quoted
    if strategy == "uniform" or context.wording.about_now or context.wording.counted:
        conclusion = _from_frames(context, strategy)
    else:
        conclusion = _from_words_or_frames(context, strategy)
    # Matching words and pictures may give the opposite of the answer to such a question.
    needs_reasoning = has_yes_or_no(context.options) or _NEGATION.search(context.question)
    return replace(conclusion, sure=False) if needs_reasoning else conclusion


def _from_words_or_frames(context: AskContext, strategy: Strategy) -> Conclusion:
    named, question = named_spans(context), context.question
    for signal in ("speech", "text"):
        mark_words_read(context, signal, named or all_footage(context))
    if context.options:
        return _from_frames(context, strategy)
    if quoted := _quote_best_statement(context, named):
        if quoted.is_final or context.footage.best_frame_score(question) < MIN_FOUND_SCORE:
            return quoted.conclusion
        seen = _from_frames(context, strategy)
        return seen if seen.answer else quoted.conclusion
    if asks_what_is_said(question):
        has_topic = " about " in question.rstrip("? ")
        return Conclusion() if has_topic or named else _quote_all_speech(context)
    return _from_frames(context, strategy)


def _from_frames(context: AskContext, strategy: Strategy) -> Conclusion:
    """Run the strategy, and withdraw its answer if the footage lacks what the question assumes."""
    conclusion, question = run_strategy.original(context, strategy), context.question
    if conclusion.answer is None or context.wording.about_now:
        return conclusion
    if not has_subject(question) or named_spans(context):
        return conclusion
    hits = (context.footage.search(text, 1) for text in (question, *context.options.values()))
    if not any(score >= MIN_FOUND_SCORE for best in hits for _, score in best):
        reason = "nothing in the footage is much like the question"
    elif missing := _missing_things(context):
        reason = f"no frame there seems to show this: {', '.join(missing)}"
    else:
        return conclusion
    context.note_substitute(_CHECK_STEP, reason)
    return replace(conclusion, answer=None)


def _missing_things(context: AskContext) -> list[str]:
    """Return the things that the question mentions but the likeliest scenes do not have."""
    if not (things := context.wording.things):
        return []
    scenes, scorer, odds = find_candidates(context)
    if not scorer.frames:
        return []
    passages = map(context.footage.words, scenes)
    said = {word for speech, text in passages for word in folded_words(" ".join([speech, *text]))}
    unsaid = (f"a {thing}" for thing in things if said.isdisjoint(folded_words(thing)))
    fits = {thing: scorer.scores(thing) for thing in unsaid}
    probes = [
        Probe(scorer.frames[int((fits[thing] + odds).argmax())], thing)
        for thing in sorted(fits, key=lambda thing: fits[thing].max())[:_MAX_DOUBTS]
        if fits[thing].max() < _DOUBTFUL_SCORE
    ]
    looks = look_for(context, _CHECK_STEP, probes)
    return [probe.thing for probe, chance in looks if chance < MIN_YES_CHANCE]


@dataclass(frozen=True)
class _Statement:
    """A line of speech or on-screen text, scored against the question by keywords and cosine."""

    segment: Segment
    signal: Signal
    share: float
    cosine: float

    @property
    def words(self) -> str:
        return self.segment.quote or ""


class _QuotedAnswer(NamedTuple):
    conclusion: Conclusion
    is_final: bool
    """The quote is the answer, so the frames need not be looked at."""


def _quote_named_time(context: AskContext) -> Conclusion | None:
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


def _quote_all_speech(context: AskContext) -> Conclusion:
    """Answer "what is said", with no time or topic given, by quoting the first sentences."""
    lines: list[Segment] = []
    limit = _MAX_QUOTED_LINES
    for span in all_footage(context):
        heard = ranges.within(span.window.progress.done.heard, [span.range])
        for start, end in heard if len(lines) <= limit else ():
            lines += context.footage.lines_in(span.window, "speech", start, end, limit + 1)
    context.note_substitute("answer", "the speech itself, in place of reasoning")
    quoted = _quote(lines[:limit])
    return replace(quoted, answer=f"{quoted.answer} \u2026") if lines[limit:] else quoted


def _quote_best_statement(context: AskContext, spans: list[Segment]) -> _QuotedAnswer | None:
    """Return the sentence or text that best answers the question, within any given `spans`."""
    topic, asked = topic_of(context.question), context.wording.signal
    if topic.is_visual or not topic.words:
        return None
    statements = (s for s in _statements(context, topic) if topic.has_answer_type(s.words))
    if not (found := [s for s in statements if not spans or any(map(s.segment.overlaps, spans))]):
        context.note(_QUOTE_STEP, "nothing that is said or written answers it")
        return None
    best, *others = sorted(found, key=lambda s: (-(s.share + s.cosine), s.segment.key))
    rivals = [other for other in others if other.share >= best.share and not _repeats(other, best)]
    detail = f"the words that match, in place of reading: {best.segment}"
    context.note_substitute(_QUOTE_STEP, detail)
    is_complete = best.share == 1 and not topic.is_one_noun
    is_clear = len(topic.words) > 1 or best.cosine >= _UNRELATED
    sure = is_complete and is_clear and not rivals and topic.is_answered_by(best.words)
    support = [Finding(s.segment, s.words) for s in (best, *rivals[:_MAX_RIVALS])]
    is_final = is_complete or asked == best.signal
    return _QuotedAnswer(Conclusion(best.words, None, support, sure), is_final)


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
    """Add the next spoken line to this one, if it follows closely and helps to answer."""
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
