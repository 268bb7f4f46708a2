"""Answers "what is said" and "what is written" with the words themselves, and no model."""

from collections.abc import Sequence
from dataclasses import replace

from longtake.core import ranges
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, format_segments
from longtake.query.ask.context.footage import SPEECH_MARGIN_SECONDS
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.counting import mark_words_read
from longtake.query.ask.steps.present import newest_footage
from longtake.query.ask.wording.spoken import asks_for_a_quote

_MAX_QUOTED_LINES = 8
# A single time, such as 1:30, stands for this much footage.
_MOMENT_SECONDS = 1


def quote_named_time(context: AskContext) -> Conclusion | None:
    """Answer "what is said at 1:30" or "what is written now". Return None for other questions."""
    wording, footage = context.wording, context.footage
    if context.options or not (wording.signal and asks_for_a_quote(context.question)):
        return None
    if not (spans := newest_footage(context) if wording.about_now else named_spans(context)):
        return None

    def said(margin: float) -> Sequence[Segment]:
        around = ((span.window, span.start - margin, span.end + margin) for span in spans)
        return [
            line for w, start, end in around for line in footage.lines_in(w, "speech", start, end)
        ]

    exact: Sequence[Segment]
    lines: Sequence[Segment]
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
    """Answer "what is said", with no time or topic given, by quoting the first sentences."""
    lines: list[Segment] = []
    limit = _MAX_QUOTED_LINES
    for span in all_footage(context):
        heard = ranges.within(span.window.progress.done.heard, [span.range])
        for start, end in heard if len(lines) <= limit else ():
            lines += context.footage.lines_in(span.window, "speech", start, end, limit + 1)
    mark_words_read(context, "speech", all_footage(context))
    context.note_substitute("answer", "the speech itself, in place of reasoning")
    quoted = _quote(lines[:limit])
    return replace(quoted, answer=f"{quoted.answer} \u2026") if lines[limit:] else quoted


def _quote(lines: Sequence[Segment]) -> Conclusion:
    findings = [Finding(line, line.quote or "") for line in lines]
    return Conclusion(" ".join(finding.observation for finding in findings) or None, None, findings)
