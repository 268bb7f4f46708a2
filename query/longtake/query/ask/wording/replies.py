"""Shortens a small vision model's reply, and rejects one that makes up a name or a figure."""

import re

from longtake.core.text.folding import folded_words
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.visual import capitalised_words

_SMALL = "two|three|four|five|six|seven|eight|nine|ten"
# "Two men shake hands" stays true without its number.
_COUNT = regex(
    rf"\b(?:{_SMALL}) (?!(?:dollar|pound|euro|cent|year|month|week|day|hour|minute|second|mile"
    r"|met(?:re|er)|degree|time|point)s\b)(?=(?:\w+ )?(?:\w+s|\w*men|people|children)\b)"
)
_FIGURE = regex(
    rf"\b(?:\w*\d\w*|{_SMALL}|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|[mb]illion|noon|midnight|(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b"
)
_QUOTATION = regex(r"""["\u201c]([^"\u201d]+)|(?<!\w)'([^']+)|\b(?:says|reads|saying)\b(.+)""")
_TITLE = re.compile(r"\b(Mrs?|Ms|Dr|St)\.")
_SENTENCE = re.compile(r".+?[.!?](?= |$)")
# A bare subject, as in "Obama is speaking", has its capital whether or not it is a name.
_BARE_SUBJECT = regex(
    r"^(?!(?:s?he|it|there|this|that|what|(?:some|no|every)\w+)\b)(\w+)(?= (?:is|was|has)\b)"
)
_BARE_WORD = regex(r"\W*\w+\W*")
_ASKS_COLOUR = regex(r"\bcolou?rs?\b")
# Details that nobody asked for, as in "A man in a white shirt is walking", are often invented.
_LOOKS = regex(r"^((?:an?|the) (?:\w+ ){1,2}?)(?:in|with|wearing) .+? (?=is |are )")
_AFTERTHOUGHT = regex(
    r",? (?:while|which|possibly|likely|as if|indicating|suggesting)\b.*?(?=\.?$)"
)
_MAY_DRAW_A_NAME = regex(r"^\W*(?:where\b|what\b.*\b(?:this|that|building|place|landmark)\W*$)")


def may_draw_a_name(question: str) -> bool:
    """Say whether a one-word reply might be a name, which only a whole sentence would reveal."""
    return bool(_MAY_DRAW_A_NAME.search(question))


def may_be_a_name(reply: str, question: str) -> bool:
    """Say whether a reply is one word that is no colour, such as "Nike" or "Grass"."""
    return bool(_BARE_WORD.fullmatch(reply)) and not _ASKS_COLOUR.search(question)


def founded_reply(reply: str, known: str) -> str | None:
    """Shorten a reply. Return None if it has a name, figure or quote that is not in `known`."""
    line = _TITLE.sub(r"\1", " ".join(reply.split()))
    sentence = _COUNT.sub("", found[0] if (found := _SENTENCE.match(line)) else line)
    sentence = _AFTERTHOUGHT.sub("", _LOOKS.sub(r"\1", sentence))
    quotations = ("".join(parts) for parts in _QUOTATION.findall(sentence))
    claims = folded_words(
        " ".join([*_FIGURE.findall(sentence), *quotations, *_BARE_SUBJECT.findall(sentence)])
    )
    if not capitalised_words(sentence).union(claims) <= set(folded_words(known)):
        return None
    return sentence[:1].upper() + sentence[1:] or None
