"""Questions that the words alone answer: how often some are said, and which are said when."""

from longtake.core import ranges
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, listed
from longtake.query.ask.context.footage import EARSHOT_SECONDS
from longtake.query.ask.local.leads import named_spans
from longtake.query.ask.steps.counting import STEP, counted
from longtake.query.ask.steps.present import newest_footage
from longtake.query.ask.wording.options import takes_a_count
from longtake.query.ask.wording.question import Wording
from longtake.query.ask.wording.spoken import CountedPhrase, is_recital
from longtake.query.reading.coverage import coverage_of
from longtake.query.schemas.base import Signal

_MAX_OCCURRENCES = 1000
_MOST_RECITED = 8
# A time such as 1:30 names this long.
_MOMENT_SECONDS = 1


def answer_verbatim(inquiry: AskContext, wording: Wording) -> Conclusion | None:
    """Return None if the question takes more than the words."""
    if wording.phrase and takes_a_count(inquiry.options):
        return _count(inquiry, wording.phrase, named_spans(inquiry, wording))
    if inquiry.can_reason or inquiry.can_compare or inquiry.options:
        return None
    if not (wording.words and is_recital(inquiry.question)):
        return None
    spans = newest_footage(inquiry) if wording.about_now else named_spans(inquiry, wording)
    if not spans:
        return None
    if wording.words == "text":
        return _recite_text(inquiry, spans)
    is_a_range = wording.span is not None and wording.span[1] - wording.span[0] > _MOMENT_SECONDS
    return _recite_speech(inquiry, spans, 0 if is_a_range else EARSHOT_SECONDS)


def _count(inquiry: AskContext, phrase: CountedPhrase, named: list[Segment]) -> Conclusion | None:
    footage, spans = inquiry.footage, named or everywhere(inquiry)
    every = footage.every(phrase.words, phrase.signals, _MAX_OCCURRENCES)
    found = [each for each in every if any(each.overlaps(span) for span in spans)]
    if not found and inquiry.can_reason:
        return None  # It may be there in other words, which only a reader can tell.
    inquiry.note(
        STEP, f'each "{phrase.words}" in the {" or ".join(phrase.signals)}: {listed(found)}'
    )
    if len(every) == _MAX_OCCURRENCES:
        inquiry.cut_short(STEP, "there are more occurrences than a count lists")
    for signal in phrase.signals:
        mark_read(inquiry, signal, spans)
    is_whole = all(coverage_of(each, phrase.signals).whole for each in footage.windows)
    listing = [Finding(each, each.quote or phrase.words) for each in found]
    return counted(inquiry, listing, sure=is_whole)


def _recite_text(inquiry: AskContext, spans: list[Segment]) -> Conclusion | None:
    quoted = (inquiry.footage.quoting(each, "text") for each in spans)
    findings = [Finding(each, each.quote) for each in quoted if each.quote]
    if not findings:
        return None  # The vision model may read what the index lacks.
    return _recited(inquiry, "text", spans, findings, sure=True)


def _recite_speech(inquiry: AskContext, spans: list[Segment], reach: float) -> Conclusion:
    """Give the sentences that are said then, or else, as a guess, those within `reach`."""

    def said(margin: float) -> list[Finding]:
        lines = (
            line
            for each in spans
            for line in inquiry.footage.lines_in(
                each.window, "speech", each.start - margin, each.end + margin
            )
        )
        return [Finding(line, line.quote or "") for line in lines]

    then = said(min(reach, _MOMENT_SECONDS))
    return _recited(inquiry, "speech", spans, then or said(reach), sure=bool(then))


def _recited(
    inquiry: AskContext,
    signal: Signal,
    spans: list[Segment],
    findings: list[Finding],
    *,
    sure: bool,
) -> Conclusion:
    inquiry.substitute("answer", f"the {signal} itself, in place of reasoning: {listed(spans)}")
    mark_read(inquiry, signal, spans)
    words = " ".join(each.observation for each in findings)
    return Conclusion(words or None, None, findings, sure)


def recite_all(inquiry: AskContext) -> Conclusion:
    """Give what is said, or how it starts. Which part was meant, or who says it, is not known."""
    lines: list[Segment] = []
    for span in everywhere(inquiry):
        heard = ranges.within(span.window.progress.done.heard, [span.range])
        for start, end in heard if len(lines) <= _MOST_RECITED else ():
            lines += inquiry.footage.lines_in(span.window, "speech", start, end, _MOST_RECITED + 1)
    inquiry.substitute("answer", "the speech itself, in place of reasoning")
    findings = [Finding(each, each.quote or "") for each in lines[:_MOST_RECITED]]
    words = " ".join(each.observation for each in findings)
    return Conclusion(f"{words} \u2026" if lines[_MOST_RECITED:] else words or None, None, findings)


def everywhere(inquiry: AskContext) -> list[Segment]:
    footage = inquiry.footage
    return [Segment(e, *span, 0) for e in footage.windows for span in footage.recorded(e)]


def mark_read(inquiry: AskContext, signal: Signal, spans: list[Segment]) -> None:
    for span in spans if signal not in inquiry.without else ():
        coverage = span.window.coverage()
        indexed = coverage.heard if signal == "speech" else coverage.read
        for start, end in ranges.within(indexed, [span.range]):
            inquiry.has_read(span.window, start, end)
