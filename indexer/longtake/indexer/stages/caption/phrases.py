"""Splits a small model's caption into phrases that can each be checked, and dropped if false.

The prompt is in English, so the caption is too, whatever the language of the footage.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


POSSESSIVES = word_set("its his her their")
_COUNTS = word_set("two three four five six seven eight nine ten eleven twelve twenty")
_DETERMINERS = word_set("a an the some several many multiple") | POSSESSIVES | _COUNTS
_PREPOSITIONS = word_set("""
about above across against along alongside among amidst around at atop behind below beneath beside
between by down during for from in inside into near nearby next off on onto out outside over past
through to toward towards under up with within
""")
_IN_A_PREPOSITION = word_set("front top of")
# From one of these words on, a sentence guesses, interprets, quotes or starts another clause.
_ENDINGS = word_set("""
also another appear appearing appears as because but called conveying creating each either enjoying
evoking including indicating labeled likely named one or other perhaps possibly probably read reads
ready representing say saying says seemingly seems suggesting that titled where which while who
whose
""")
_AUXILIARIES = word_set("is are can be being seen shown visible")
_NOUNS_IN_ING = word_set("""
building ceiling clothing drawing earring evening icing king landing lettering lighting lightning
meeting morning opening packaging painting railing ring setting something spring string swing thing
wedding wing writing
""")
_PAST_PARTICIPLES = word_set("""
adorned attached bathed covered decorated displayed docked dressed filled gathered held illuminated
lined lit parked perched placed seated set surrounded tied topped written
""")
# Each is a verb wherever no determiner or preposition comes before it. It is kept in this form.
_VERBS = {
    **{verb: verb for verb in ("holding", "looking", "playing", "showing", "wearing")},
    **dict.fromkeys(("displays", "features", "featuring", "has"), "with"),
    "holds": "holding",
    "looks": "looking",
    "shows": "showing",
    "sits": "sitting",
    "smiles": "smiling",
    "speaks": "speaking",
    "stands": "standing",
    "walks": "walking",
    "wears": "wearing",
}
_COLOURS = word_set("beige black blue brown gold gray green orange pink purple red white yellow")
# No frame can bear out an opinion, and the frame model cannot count.
_LEFT_OUT = _COUNTS | word_set("beautiful bustling cozy idyllic imposing peaceful serene tranquil")
_PREAMBLE = re.compile(
    r"^(?:in (?:this|the) (?:image|picture),? (?:we can see |there (?:is|are) )?"
    r"|(?:an?|the|this) (?:[\w-]+ )?(?:image|picture|photo|photograph|scene)"
    r"(?: from .*?)? (?:shows|features|displays|depicts|captures|is of|is|where) )",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[^\W_]+(?:['\u2019-][^\W_]+)*|\S")
_WORD = re.compile(r"[a-z]+(?:['\u2019-][a-z]+)*")
# Left after a noun when its verb is dropped, as in "a logo prominently displayed".
_ADVERB = re.compile(r"\w+(?:nt|ful|ous|ive|te|ial|at|ft|ht|se)ly")
_SENTENCE_ENDS = frozenset(".!?;")
# Words that introduce a name or a quotation, and mean nothing without it.
_QUOTING = word_set("caption headline letter letters name number phrase title word words")


@dataclass
class Phrase:
    """A part of a caption, such as "sitting / on / a red sofa". Any of the three may be empty."""

    verb: list[str] = field(default_factory=list)
    link: list[str] = field(default_factory=list)
    thing: list[str] = field(default_factory=list)
    opens_clause: bool = False
    """Whether it follows a comma or "is", and so does not depend on the phrase before it."""

    @property
    def words(self) -> list[str]:
        return [*self.verb, *self.link, *self.thing]


def split(caption: str) -> list[Phrase]:
    """Return the phrases of a caption's first sentence, in lower case. The first is its subject.

    A phrase that rests on a name, a number or quoted text is returned empty.
    """
    words, is_cut = _describing_words(caption)
    phrases = [Phrase()]
    padded = ["", *words, "", ""]
    for number in range(len(words)):
        before, word, after, later = padded[number : number + 4]
        last = phrases[-1]
        is_joining = word == "and" and not {before, after} <= _COLOURS
        if word == "," and not _opens_phrase(after, later):
            continue  # As in "a lush, green field".
        if word == "," or word in _AUXILIARIES:
            phrases.append(Phrase(opens_clause=True))
        elif _is_verb(before, word, after):
            opens_clause = last.opens_clause and not (last.verb or last.thing)
            phrases.append(Phrase([_VERBS.get(word, word)], opens_clause=opens_clause))
        elif is_joining or (word in _PREPOSITIONS and last.thing):
            phrases.append(Phrase(link=[word]))
        elif word in _PREPOSITIONS or (word in _IN_A_PREPOSITION and last.link and not last.thing):
            last.link.append(word)
        else:
            last.thing.append(word)
    subject, *others = phrases[:-1] or [Phrase()] if is_cut else phrases
    return [_plain(subject), *(_plain(other) for other in others if other.verb or other.thing)]


def sentence(phrases: Iterable[Phrase]) -> str:
    """Join phrases into a sentence, with "a" or "an" to suit the words that are left."""
    text = " ".join(word for phrase in phrases for word in phrase.words)
    text = re.sub(r"\ban? (?=(?:[aeio]|u[mnpr](?!i))\w)", "an ", re.sub(r"\ban ", "a ", text))
    return f"{text[0].upper()}{text[1:]}." if text else ""


def _describing_words(caption: str) -> tuple[list[str], bool]:
    """Return the words that describe the picture, and whether their last phrase was cut short."""
    words: list[str] = []
    for token in _TOKEN.findall(_PREAMBLE.sub("", " ".join(caption.split()))):
        word = token.lower() if not words and token.lower() in _DETERMINERS | {"people"} else token
        if word in _SENTENCE_ENDS:
            return words, False
        if word in _ENDINGS:
            return words, bool(words) and words[-1] in _DETERMINERS
        if word != "," and not word[0].isalnum():
            break
        words.append(word)
    return words, True


def _opens_phrase(word: str, after: str) -> bool:
    is_listed = word in _DETERMINERS or word in _PREPOSITIONS or word in _AUXILIARIES
    return is_listed or _is_verb("", word, after)


def _is_verb(before: str, word: str, after: str) -> bool:
    if before in _DETERMINERS or before in _PREPOSITIONS or not word.islower():
        return False
    if word in _VERBS:
        return True
    if not (word in _PAST_PARTICIPLES or (word.endswith("ing") and word not in _NOUNS_IN_ING)):
        return False
    # Before a noun it is an adjective, as in "a large, glowing robot".
    is_last = after in ("", ",", "and") or after in _DETERMINERS or after in _PREPOSITIONS
    return is_last or before in _AUXILIARIES


def _plain(phrase: Phrase) -> Phrase:
    """Take the names, numbers and opinions out of a phrase, or empty it if they are its point."""
    thing = phrase.thing
    if thing and (not _WORD.fullmatch(thing[-1]) or not _QUOTING.isdisjoint(thing)):
        return Phrase()
    kept = [word for word in thing if _WORD.fullmatch(word) and word not in _LEFT_OUT]
    kept = kept[:-1] if kept and _ADVERB.fullmatch(kept[-1]) else kept
    if thing and (_DETERMINERS.issuperset(kept) or kept[0] == "of"):
        return Phrase()
    return Phrase(phrase.verb, phrase.link, kept, phrase.opens_clause)
