"""Finds the passages of speech and on-screen text that are likeliest to answer a question."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice

from longtake.core.index.bm25 import idf, stems
from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import FootageLine, Segment

# Lines taken from the index by meaning, and as many again by keywords.
_SPEECH_SHORTLIST, _TEXT_SHORTLIST = 12, 5
# The re-ranker learnt from web pages, and misses paraphrases in talk that the text model sees.
_COSINE_SCALE, _EVEN_COSINE = 10, 0.45
# It also overlooks a shared rare word. Words are counted in a shortlist of about this size.
_RARE_AMONG = 30
_MAX_NAMED_LINES = 40
_MAX_WIDENED = 16
# A passage reaches this far on each side of its best line, for what "it" and "she" refer to.
_REACH_WORDS, _REACH_SECONDS = 45, 30
# A longer pause is taken for a change of subject.
_PAUSE_SECONDS = 8
_MAX_SHOWN = 4
_SHOWN_PREFIX = "On screen: "


@dataclass(frozen=True)
class Passage:
    """Neighbouring lines of speech and text, in time order."""

    lines: tuple[FootageLine, ...]
    best: FootageLine
    """The line that matched the question, around which the passage was made."""
    relevance: float
    """The re-ranker's log-odds for that line."""
    cosine: float
    """That line's nearness in meaning to the question, by the text model."""
    rarity: float
    """The summed inverse document frequency of the keywords in that line, and in the passage."""

    @property
    def score(self) -> float:
        return self.relevance + _COSINE_SCALE * (self.cosine - _EVEN_COSINE) + self.rarity

    @property
    def text(self) -> str:
        return " ".join(map(written, self.lines))

    @property
    def segment(self) -> Segment:
        said = [line for line in self.lines if line.signal == "speech"] or [self.best]
        return replace(self.best, start=said[0].start, end=said[-1].end)


def written(line: FootageLine) -> str:
    """Return a line as the models are given it."""
    if line.signal == "speech":
        return line.text
    return f"({_SHOWN_PREFIX}{', '.join(line.text.splitlines())})"


def find_passages(
    context: AskContext, query: str, keywords: str, spans: Sequence[Segment]
) -> list[Passage]:
    """Return passages about different lines, best first. Any `spans` limit where they may be."""
    listed, wanted = _shortlist(context, query, keywords, spans), stems(keywords)
    counts = Counter(stem for line, _ in listed for stem in wanted & keyword_stems(line.text))

    def rarity(text: str) -> float:
        return sum(idf(counts[stem] or 1, _RARE_AMONG) for stem in wanted & keyword_stems(text))

    def widened(alone: Passage) -> Passage:
        whole = replace(alone, lines=_around(context, alone.best))
        return replace(whole, rarity=alone.rarity + rarity(whole.text))

    relevances = context.models.reranker.score(query, [line.quote or "" for line, _ in listed])
    lines = [
        Passage((line,), line, relevance, cosine, rarity(line.text))
        for (line, cosine), relevance in zip(listed, relevances, strict=True)
    ]
    passages: list[Passage] = []
    for passage in _best_first(map(widened, _best_first(lines)[:_MAX_WIDENED])):
        if not any(passage.best in better.lines for better in passages):
            passages.append(passage)
    return passages


def _best_first(passages: Iterable[Passage]) -> list[Passage]:
    return sorted(passages, key=lambda passage: (-passage.score, passage.best.key))


def keyword_stems(text: str) -> frozenset[int]:
    return stems(" ".join(folded_words(text)))


def _shortlist(
    context: AskContext, query: str, keywords: str, spans: Sequence[Segment]
) -> list[tuple[FootageLine, float]]:
    """Return the lines worth re-ranking, each with its cosine to the query."""
    footage, embed = context.footage, cache(context.models.text.embed)
    found = [
        *footage.lines_like("speech", query, keywords, _SPEECH_SHORTLIST),
        *footage.lines_like("text", query, keywords, _TEXT_SHORTLIST),
    ]
    if spans:
        found = [pair for pair in found if any(map(pair[0].overlaps, spans))]
        for signal in ("speech", "text"):
            near = (footage.lines_in(s.window, signal, *s.range, _MAX_NAMED_LINES) for s in spans)
            found += ((line, None) for line in islice(chain.from_iterable(near), _MAX_NAMED_LINES))
    # A repeated advert or logo would otherwise fill the list.
    kept = {id(line) for line in _distinct(line for line, _ in found)}
    return [
        (line, cosine or float(embed(line.text) @ embed(query)))
        for line, cosine in found
        if id(line) in kept
    ]


def _around(context: AskContext, best: FootageLine) -> tuple[FootageLine, ...]:
    """Return a line with the speech around it, and the text that is on screen meanwhile."""
    if best.is_aside:
        return (best,)
    footage, window = context.footage, best.window
    start = best.start
    end = best.end if best.signal == "speech" else start
    near = footage.lines_in(window, "speech", max(0, start - _REACH_SECONDS), end + _REACH_SECONDS)
    before = [line for line in reversed(near) if line.start < start]
    after = [line for line in near if line.start >= start and line != best]
    # A strap or a slide says what the speech after it is about.
    ahead = _REACH_WORDS * (1 if best.signal == "speech" else 2)
    said = [*_reach(before, start, start, _REACH_WORDS), *_reach(after, end, end, ahead)]
    first = min([start, *(line.start for line in said)])
    last = max([end + 1, *(line.end for line in said)])
    shown = [
        line
        for line in footage.lines_in(window, "text", first, last, _MAX_NAMED_LINES)
        if not line.is_aside
    ]
    shown.sort(key=lambda line: max(line.start - end, start - line.end, 0))
    others = [line for line in _distinct([best, *shown]) if line is not best][:_MAX_SHOWN]
    spoken = [*said, best] if best.signal == "speech" else said

    def place(line: FootageLine) -> tuple[float, bool, float]:
        # A strap comes up just after its speaker starts, and belongs before their sentence.
        during = (
            s.start for s in spoken if line.signal == "text" and s.start <= line.start < s.end
        )
        return min(during, default=line.start), line.signal == "speech", line.start

    return tuple(sorted([best, *said, *others], key=place))


def _reach(lines: Iterable[FootageLine], start: float, end: float, words: int) -> list[FootageLine]:
    """Take lines, going away from a range, until a long pause or until there are enough words."""
    taken: list[FootageLine] = []
    for line in lines:
        if words <= 0 or max(line.start - end, start - line.end) > _PAUSE_SECONDS:
            break
        taken.append(line)
        start, end = min(start, line.start), max(end, line.end)
        words -= len(folded_words(line.text))
    return taken


def _distinct(lines: Iterable[FootageLine]) -> list[FootageLine]:
    firsts: dict[tuple[str, ...], FootageLine] = {}
    for line in lines:
        firsts.setdefault((line.signal, *folded_words(line.text)), line)
    return list(firsts.values())
