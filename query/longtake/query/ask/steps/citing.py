"""Looks up in the footage the words that a model quotes, so that only real ones are cited."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from longtake.core.text.folding import folded_words, phrase_positions
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Finding, FootageLine, Segment
from longtake.query.ask.context.footage import SPEECH_MARGIN_SECONDS
from longtake.query.ask.context.screen_text import as_shown, is_up_in
from longtake.query.ask.wording.topics import new_stems

_MAX_QUOTES = 8


@dataclass(frozen=True)
class Citation:
    """The findings that an answer rests on, with the footage's own words for a model's quotes."""

    support: list[Finding]
    words: str
    is_genuine: bool
    """Every quote was found. It is true where there was none."""

    def states(self, context: AskContext, answer: str) -> bool:
        """Say whether the quoted words hold an answer's numbers and most of its keywords."""
        if not (self.words and self.is_genuine):
            return False
        words, said = folded_words(answer), folded_words(self.words)
        if words in (["yes"], ["no"]):
            return True
        if not {word for word in words if word.isdigit()} <= set(said):
            return False
        wanted = new_stems(answer, context.question) or new_stems(answer, "")
        return 2 * len(wanted & new_stems(self.words, "")) > len(wanted)


def cite(
    context: AskContext, quotes: Sequence[str], cited: Sequence[Finding], others: Sequence[Finding]
) -> Citation:
    """Put each quote on the first finding that has it, of those `cited` and then the `others`.

    A finding that was only read, and has no quote, is no evidence, and is left out.
    """
    findings = [*cited, *others]
    found: dict[int, list[FootageLine]] = {}
    is_genuine = True
    quoted = (folded_words(as_shown(quote)) for quote in quotes)
    for quote in [words for words in quoted if words][:_MAX_QUOTES]:
        for at, finding in enumerate(findings):
            if lines := _lines_with(context, finding.segment, quote):
                found.setdefault(at, []).extend(lines)
                break
        else:
            is_genuine = False
            context.note("answer", f"these quoted words are not in the footage: {' '.join(quote)}")
    support = [
        _with_lines(finding, found[at]) if at in found else finding
        for at, finding in enumerate(findings)
        if at in found or (at < len(cited) and finding.observation)
    ]
    words = " ".join(line.text for lines in found.values() for line in lines)
    return Citation(support, words, is_genuine)


def _lines_with(context: AskContext, segment: Segment, quote: list[str]) -> list[FootageLine]:
    """Return the sentences, or else the blocks of text, that a quote's words run through."""
    footage, window, margin = context.footage, segment.window, SPEECH_MARGIN_SECONDS
    said = footage.lines_in(window, "speech", segment.start - margin, segment.end + margin)
    shown = [line for line in footage.texts(window, *segment.range) if is_up_in(line, segment)]
    for lines in (said, shown):
        words = [(word, at) for at, line in enumerate(lines) for word in folded_words(line.text)]
        for first in phrase_positions(quote, [word for word, _ in words]):
            return lines[words[first][1] : words[first + len(quote) - 1][1] + 1]
    return []


def _with_lines(finding: Finding, lines: list[FootageLine]) -> Finding:
    lines = sorted(lines, key=lambda line: line.start)
    quote = " ".join(dict.fromkeys(line.quote or "" for line in lines))
    segment = replace(finding.segment, quote=quote, play_from=lines[0].play_from)
    if not (finding.observation and any(map(segment.overlaps, lines))):
        end = max(line.end for line in lines)
        segment = replace(segment, start=lines[0].start, end=end, time=lines[0].time)
    return replace(finding, segment=segment, observation=finding.observation or quote)
