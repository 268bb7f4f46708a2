"""Names a chapter by words that were spoken, if there are any that can be trusted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from statistics import fmean

import numpy as np

from longtake.core.text.folding import folded_words, tokens
from longtake.query.outline.digests import shortened, statements
from longtake.query.outline.material import ScreenText, Utterance, unit
from longtake.query.outline.records import Extract

_BEST_CHARACTERS, _MAX_CHARACTERS = 60, 110
_MIN_CLAUSE_WORDS, _FULL_WORDS = 5, 7
# What is added to a spoken title's score, which starts as its sentence's cosine with the others.
_LEAD, _KEY_WORD, _FULL_WORD, _CUT, _LONG, _SHORT = 0.35, 0.04, 0.03, -0.03, -0.2, -0.05
_QUESTION, _DEPENDENT, _RARE_NAME, _UNFINISHED = -0.2, -0.2, -0.12, -0.5
_FIGURE, _COMMA = -0.1, -0.08
# A sentence with a lower score names nothing, and one with a lower cosine is no lead.
_TRUSTED, _LIKE_THE_REST = 0.15, 0.25
# Talk is chat if its sentences have fewer words than this on average.
_CHAT_WORDS = 6
# A name may be a title if it is this long, and in this share of the sentences.
_NAME_LETTERS, _NAME_SHARE = 4, 0.3
# A word this long is seldom a mere part of the grammar. A key word is one that comes again.
_MAX_WORDS_COUNTED, _FULL_WORD_LETTERS = 4, 6
# The lead is the first sentence of this many words. Shorter ones before it are greetings and links.
_LEAD_WORDS = 9
_CLAUSE_END = re.compile("(?<!\\d)[,;:] |, (?!\\d)| [\u2013\u2014-] |[\u3001\uff0c\uff1b\u060c]")
_PARTICIPLE = re.compile(r"(?:\w+ly )?[a-z]{3,}(?:ing|ndo) ")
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
_JOINING = """and but so because which who whose including und aber denn y pero porque que et
mais car qui ma perche che mas maar omdat"""
_JOINERS = {*_JOINING.split(), *_OPENERS_OF_FRAGMENTS}


def spoken_title(
    said: Sequence[Utterance], shown: Sequence[ScreenText], *, is_talk: bool
) -> Extract | None:
    """Return the sentence, or the opening of one, that best says by itself what the talk is of.

    Unless the chapter `is_talk`, its words are likely to be a film's dialogue or under music, and
    only a plain statement will do.
    """
    if not (lines := statements(said)) or _is_chat(said):
        return None
    uses = Counter(word for line in said for word in set(folded_words(line.text)))
    uses.update({word for text in shown for word in folded_words(text.text)})
    scored: list[tuple[float, Utterance, str]] = []
    lead, total = _LEAD, np.sum([line.vector for line in lines], axis=0)
    for line in lines:
        others = unit(total - line.vector) if lines[1:] else line.vector
        typical = float((others * line.vector).sum())
        if len(folded_words(line.text)) >= _LEAD_WORDS:
            typical, lead = typical + lead * (typical >= _LIKE_THE_REST), lead / 2
        scored += (
            (typical + cost + _wording_score(text, uses), line, text)
            for text, cost in _openings(line.text)
            if is_talk or (not cost and _is_plain_statement(text))
        )
    if not (scored := [each for each in scored if each[0] >= _TRUSTED]):
        return _recurring_name(lines)
    _, line, text = max(scored, key=itemgetter(0))
    return Extract(start=line.start, end=line.end, text=text, source="speech")


def _is_chat(said: Sequence[Utterance]) -> bool:
    """Say whether talk is in short turns, which are often misheard and seldom state a subject."""
    return fmean(len(folded_words(line.text)) for line in said) < _CHAT_WORDS


def _is_plain_statement(text: str) -> bool:
    return len(folded_words(text)) >= _FULL_WORDS and ", " not in text


def _recurring_name(lines: Sequence[Utterance]) -> Extract | None:
    """Return the run of capitalised words that is in the most sentences, if it is in enough."""
    heard: dict[str, list[Utterance]] = defaultdict(list)
    for line in lines:
        # A sentence's first word has a capital in any case.
        runs = groupby(
            ((line.text[t.start].isupper(), t) for t in tokens(line.text)[1:]), itemgetter(0)
        )
        names = [[t for _, t in run] for is_name, run in runs if is_name]
        for name in dict.fromkeys(line.text[run[0].start : run[-1].end] for run in names):
            if len(name) >= _NAME_LETTERS:
                heard[name].append(line)
    name = max(heard, key=lambda name: (len(heard[name]), len(name)), default="")
    if len(heard[name]) < max(2, _NAME_SHARE * len(lines)):
        return None
    return Extract(start=heard[name][0].start, end=heard[name][0].end, text=name, source="speech")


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
    for number, end in enumerate(_CLAUSE_END.finditer(whole)):
        clause, rest = whole[: end.start()], whole[end.end() :]
        # A later comma may be inside an aside or a list, unless such words as "and he" follow it.
        is_whole = set(folded_words(rest)[:2]) <= _OPENERS_OF_SEQUELS
        if number == 0 and not _UNFINISHED_END.search(clause):
            is_whole |= end[0] != ", " or _opens_a_clause(rest)
        fits = len(folded_words(clause)) >= _MIN_CLAUSE_WORDS and len(clause) <= _MAX_CHARACTERS
        if is_whole and fits:
            yield clause, _CUT


def _opens_a_clause(text: str) -> bool:
    """Say whether the words after a comma add to a whole statement, rather than complete one."""
    first = "".join(folded_words(text)[:1])
    # The word lists cover no other script, so there any comma is taken to end a clause.
    return first in _JOINERS or not first.isascii() or bool(_PARTICIPLE.match(text))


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
        + _FIGURE * sum(t.word[0].isdigit() and uses[t.word] < 2 for t in words)
        + _COMMA * len(_CLAUSE_END.findall(text))
        + _LONG * over
        + _SHORT * max(0, _FULL_WORDS - len(words))
        + _DEPENDENT * any(token.word in _OPENERS_OF_SEQUELS for token in openers)
    )
