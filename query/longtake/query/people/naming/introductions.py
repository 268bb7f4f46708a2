"""Finds names in speech: speakers who introduce themselves, and guests whom a host introduces."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from longtake.core.index import Item
from longtake.core.schema.items import SpeechItem
from longtake.core.straps.names import PARTICLES, as_name
from longtake.core.text.folding import folded_words
from longtake.query.people.naming.footage import PeopleInRange
from longtake.query.people.store.tables import SightingRow

# The share of an introduction's speech that its speaker must have.
_OWN_SHARE = 0.8
_ANSWER_SECONDS = 20
_MIN_ANSWER_SECONDS = 1


def _any_of(phrases: str) -> re.Pattern[str]:
    listed = "|".join(" ".join(phrase.split()) for phrase in phrases.split(","))
    return re.compile(rf"\b(?:{listed}),? ".replace("'", "['\u2019]"), re.IGNORECASE)


_MY_NAME = _any_of("""my name is, my name's, mein name ist, ich heiße, ich heisse, je m'appelle,
mon nom est, me llamo, mi nombre es, mi chiamo, il mio nome è, meu nome é, me chamo, chamo-me,
mijn naam is, ik heet, jag heter, jeg hedder, jeg heter, nazywam się, меня зовут, мене звати""")
_I_AM = _any_of("i'm, i am, je suis, soy, eu sou, ik ben")
# These are followed by a name only at times: German has capitals for all its nouns.
_MAY_BE_ME = _any_of("ich bin, sono")
_GUEST = _any_of("""joining (?:me|us), (?:i'm|we're|i am|we are) joined, with (?:me|us) (?:now )?is,
(?:my|our) (?:next |first )?guest, please welcome, over (?:now )?to, nous (?:accueillons|recevons),
nos acompaña, zu gast ist""")
_WORDS_BEFORE_A_GUEST = 8
_OPENERS = frozenset(
    folded_words("""and so well yes yeah okay ok hi hello hey everyone everybody
morning afternoon evening night welcome hallo bonjour bonsoir salut et hola y olá ciao und yo""")
)
# What may follow a speaker's own name. Any other word may belong to it, as in "New York born".
_CLOSERS = frozenset(
    folded_words("""and with from in at for of on here reporting
und aus von et de à y desde con e di da en van och""")
)
# After these words, an introduction may be someone else's, or made up.
_REPORTING = frozenset(
    folded_words("""say says said saying tell tells told ask asks asked reply
replied answered wrote writes cried shouted goes went like quote if think thinks thought pretend
imagine suppose sagt sagte dit dice dijo disse zei zegt""")
)
_NOT_SURNAMES = frozenset(
    folded_words("""catholic orthodox protestant muslim jewish christian
irish scottish welsh indian hispanic latino latina mexican italian polish rican zealander sorry""")
)
_TOKEN = re.compile(r"((?:[^\W\d_]\.)+|(?:Dr|Mrs?|Ms|Prof)\.|[^\W\d_]+(?:['\u2019-][^\W\d_]+)*) ?")


@dataclass(frozen=True)
class Introduction:
    name: str
    begins: int
    ends: int
    """With `begins`, where it is in the text, from its first word to the end of the name."""
    is_own: bool
    is_sure: bool = False


def introductions(text: str, before: str = "") -> Iterator[Introduction]:
    """Yield the introductions in a sentence. `before` is what was said just before it."""
    if text.isupper():
        return
    for cue in (_MY_NAME, _I_AM, _MAY_BE_ME):
        for found in cue.finditer(text):
            spelt, end = _capitalised(text, found.end())
            name, lead = as_name(spelt), text[: found.start()]
            if name and _NOT_SURNAMES.isdisjoint(folded_words(name)[-1:]):
                is_sure = cue is not _MAY_BE_ME and _is_plain(before, lead, text[end:])
                yield Introduction(name, found.start(), end, is_own=True, is_sure=is_sure)
            elif cue is _MY_NAME and spelt.isalpha():
                yield Introduction(spelt, found.start(), end, is_own=True)
    for found in _GUEST.finditer(text):
        for word in list(_TOKEN.finditer(text, found.end()))[:_WORDS_BEFORE_A_GUEST]:
            spelt, end = _capitalised(text, word.start())
            if name := as_name(spelt):
                yield Introduction(name, found.start(), end, is_own=False)
                break


def introduced(
    seen: PeopleInRange, line: Item
) -> Iterator[tuple[Introduction, SightingRow, float]]:
    """Yield a line's introductions, each with its voice and a moment at which that is heard."""
    speech = SpeechItem.model_validate(line.body)
    ends = list(accumulate(len(word.text) for word in speech.words))
    before, text = ("".join(word.text for word in words) for words in (speech.before, speech.words))
    for found in introductions(text, before):
        first, last = (
            speech.words[bisect_right(ends, at)] for at in (found.begins, found.ends - 1)
        )
        speaker = seen.speaker(first.start, last.end, _OWN_SHARE)
        voice = speaker and (speaker if found.is_own else _answerer(seen, speaker, last.end))
        if voice:
            middles = ((start + end) / 2 for start, end in voice.ranges)
            yield found, voice, min(middles, key=lambda time: abs(time - last.middle))


def _answerer(seen: PeopleInRange, host: SightingRow, after: float) -> SightingRow | None:
    turns = [
        (start, row)
        for row in seen.voices
        for start, end in row.ranges
        if after <= start < after + _ANSWER_SECONDS and end - start >= _MIN_ANSWER_SECONDS
    ]
    return next((row for _, row in sorted(turns) if seen.person(row) != seen.person(host)), None)


def _capitalised(text: str, start: int) -> tuple[str, int]:
    """Return the run of capitalised words at an offset, with any particles in it, and its end."""
    at = end = start
    while word := _TOKEN.match(text, at):
        if word[1][0].isupper() and not re.fullmatch("I(['\u2019].*)?", word[1]):
            end = word.end(1)
        elif word[1] not in PARTICLES or end == start:
            break
        at = word.end()
    return text[start:end], end


def _is_plain(before: str, lead: str, rest: str) -> bool:
    """Say whether the words around an introduction show it to be the speaker's own, and meant."""
    opening, recent = folded_words(lead), folded_words(f"{before} {lead}")[-6:]
    opens = not opening or lead.rstrip()[-1] in ",.!" or opening[-1] in _OPENERS
    closes = not re.match(r" \w", rest) or folded_words(rest)[0] in _CLOSERS
    is_quoted = re.search('["\u201c\u00ab\u201e:]', lead) or not _REPORTING.isdisjoint(recent)
    is_reported_after = not _REPORTING.isdisjoint(folded_words(rest)[:2])
    return opens and closes and not (is_quoted or is_reported_after or rest.startswith("?"))
