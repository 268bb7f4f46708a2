"""Names a chapter by a heading that was shown, or else by words that were spoken."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from longtake.core import ranges
from longtake.core.text.folding import folded_words, tokens
from longtake.query.outline.digests import shortened, statements
from longtake.query.outline.graphics import NEAR_TOPIC, ON_TOPIC, Heading, relevance
from longtake.query.outline.keyframes import KeyframeChecks
from longtake.query.outline.material import ScreenText, Utterance, mean_direction
from longtake.query.outline.records import Extract

_HEADINGS_TRIED = 3
# The lines of a heading that are this much smaller than its largest are not part of the title.
_SMALLER = 0.8
_MIN_SECONDS, _LASTING_SHARE = 1.0, 0.3
# A card that is not about the talk names it only if it comes this soon.
_OPENING_SECONDS = 5
_ENOUGH_SECONDS, _LARGE_HEIGHT = 20, 0.15

_BEST_CHARACTERS, _MAX_CHARACTERS = 60, 110
_MIN_CLAUSE_WORDS, _FULL_WORDS = 5, 7
# What is added to a spoken title's score, which starts as its sentence's cosine with the chapter.
_LEAD, _KEY_WORD, _FULL_WORD, _CUT, _LONG, _SHORT = 0.35, 0.04, 0.03, -0.03, -0.2, -0.05
_QUESTION, _DEPENDENT, _RARE_NAME, _UNFINISHED = -0.2, -0.2, -0.12, -0.5
# A word this long is seldom a mere part of the grammar. A key word is one that comes again.
_MAX_WORDS_COUNTED, _FULL_WORD_LETTERS = 4, 6
# The lead is the first sentence of this many words. Shorter ones before it are greetings and links.
_LEAD_WORDS = 9
_CLAUSE_END = re.compile("(?<!\\d)[,;:] |, (?!\\d)| [\u2013\u2014-] |[\u3001\uff0c\uff1b\u060c]")
_UNFINISHED_END = re.compile(r" [a-z]{1,3}$|\([^)]*$")
# A word or two before a comma, such as "Right," or "Sport now, and", only leads in.
_LINK = re.compile(r"(?:[^\W\d]{1,5} )?[^\W\d]{1,5}, (?:(?:and|und|et|y) )?(?=\w)")
# In English, German, Spanish, French, Italian, Portuguese and Dutch. A sentence that opens with one
# of the first leans on the one before. A clause that opens with one of the second is no statement.
_REFERRING = """he she it its they his her their this that thats these those and but or so then
because also however well oh yes no theyll theyre theyve hes shes er sie es und aber dann denn ella
ellos y pero entonces il elle ils et mais alors lui lei ma ele ela mas hij zij maar"""
_SUBORDINATE = """after although as at before by despite during for from if in on once since though
under unless until when where whereas while with without als bei da falls im mit nach nachdem obwohl
seit trotz wahrend weil wenn aunque con cuando desde despues durante en mientras para por segun si
tras apres avec bien dans depuis lorsque malgre pendant pour quand selon dopo mentre per quando se
apos com em embora hoewel na toen"""
_OPENERS_OF_SEQUELS, _OPENERS_OF_FRAGMENTS = set(_REFERRING.split()), set(_SUBORDINATE.split())


@dataclass(frozen=True)
class ShownTitle:
    extract: Extract
    card_size: float
    """The size of its letters as a share of the picture, or 0 if it is not a title card."""


def shown_title(
    headings: Sequence[Heading],
    said: Sequence[Utterance],
    span: ranges.Range,
    checks: KeyframeChecks,
) -> ShownTitle | None:
    """Return the best heading of a range that a second reading confirms."""
    is_talk = sum(line.end - line.start for line in said) > (span[1] - span[0]) / 2
    scored = []
    for heading in headings:
        spans, shown = ranges.within(heading.spans, [span]), heading.shown
        if (seconds := ranges.length(spans)) < _MIN_SECONDS:
            continue
        near = relevance(shown, said)
        is_title = heading.is_card and (not is_talk or spans[0][0] <= span[0] + _OPENING_SECONDS)
        stays = not heading.is_card and seconds >= _LASTING_SHARE * (span[1] - span[0])
        if is_title or near >= (NEAR_TOPIC if stays else ON_TOPIC):
            size = min(1, shown.line_height / _LARGE_HEIGHT) * is_title
            score = near + 0.3 * min(1, seconds / _ENOUGH_SECONDS) + 0.3 * size
            scored.append((score, max(spans, key=lambda each: each[1] - each[0]), heading))
    for _, (start, end), heading in sorted(scored, key=lambda each: -each[0])[:_HEADINGS_TRIED]:
        if sizes := checks.confirmed_sizes(heading.shown):
            sized = zip(heading.shown.lines, sizes, strict=True)
            lines = [line for line, size in sized if size >= _SMALLER * max(sizes)]
            if lines == heading.shown.lines[:1] or not heading.heads_a_list:
                title = Extract(start=start, end=end, text=" ".join(lines), source="text")
                return ShownTitle(
                    title, max(sizes) * (heading.is_card and not heading.heads_a_list)
                )
    return None


def spoken_title(said: Sequence[Utterance], shown: Sequence[ScreenText]) -> Extract | None:
    """Return the sentence, or the opening of one, that best says by itself what the talk is of."""
    if not (lines := statements(said)):
        return None
    topic = mean_direction([line.vector for line in lines])
    uses = Counter(word for line in said for word in set(folded_words(line.text)))
    uses.update({word for text in shown for word in folded_words(text.text)})
    scored: list[tuple[float, Utterance, str]] = []
    lead = _LEAD
    for line in lines:
        typical = float((topic * line.vector).sum())
        if len(folded_words(line.text)) >= _LEAD_WORDS:
            typical, lead = typical + lead, lead / 2
        scored += (
            (typical + cost + _wording_score(text, uses), line, text)
            for text, cost in _openings(line.text)
        )
    _, line, text = max(scored, key=lambda each: each[0])
    return Extract(start=line.start, end=line.end, text=text, source="speech")


def is_small_talk(title: Extract) -> bool:
    """Say whether a spoken title is only a few short words, as "I don't think so" is."""
    words = folded_words(title.text)
    return len(words) < _FULL_WORDS and all(len(word) < _FULL_WORD_LETTERS for word in words)


def _openings(sentence: str) -> Iterator[tuple[str, float]]:
    """Yield a sentence and its opening clauses, each with what the cut adds to its score."""
    whole = sentence.rstrip(".,;\u3002")
    if (link := _LINK.match(whole)) and len(folded_words(whole[link.end() :])) >= _FULL_WORDS:
        whole = whole[link.end()].upper() + whole[link.end() + 1 :]
    is_asked = whole.endswith(("?", "\uff1f"))
    yield (
        shortened(whole, _MAX_CHARACTERS),
        _UNFINISHED * (len(whole) > _MAX_CHARACTERS) + _QUESTION * is_asked,
    )
    if is_asked or folded_words(whole)[0] in _OPENERS_OF_FRAGMENTS:
        return  # Its opening would mislead, or be a fragment.
    ends = [end.start() for end in _CLAUSE_END.finditer(whole) if end.start() <= _MAX_CHARACTERS]
    for before, end in pairwise([0, *ends]):
        # A comma after a few words is one of a list, and one after "is" or "to" opens an aside.
        is_clause = len(folded_words(whole[before:end])) >= _MIN_CLAUSE_WORDS
        if is_clause and not _UNFINISHED_END.search(whole[:end]):
            yield whole[:end], _CUT


def _wording_score(text: str, uses: Counter[str]) -> float:
    words = tokens(text)
    full = {token.word for token in words if len(token.word) >= _FULL_WORD_LETTERS}
    # A name that is heard only once is the likeliest word to have been misheard.
    rare_names = sum(text[t.start].isupper() and uses[t.word] < 2 for t in words[1:] if t.word[1:])
    # The subject of "Oddly enough, they swim" comes after the comma.
    openers = words[:1] + [t for t in words[1:3] if text[: t.start].endswith(", ")]
    over = max(0, len(text) - _BEST_CHARACTERS) / (_MAX_CHARACTERS - _BEST_CHARACTERS)
    return (
        _FULL_WORD * min(len(full), _MAX_WORDS_COUNTED)
        + _KEY_WORD * min(sum(uses[word] > 1 for word in full), _MAX_WORDS_COUNTED)
        + _RARE_NAME * rare_names
        + _LONG * over
        + _SHORT * max(0, _FULL_WORDS - len(words))
        + _DEPENDENT * any(token.word in _OPENERS_OF_SEQUELS for token in openers)
    )
