"""Finds the entities that a query or a question names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longtake.core.index import Index, Item, Where
from longtake.core.index.bm25 import is_stopword
from longtake.core.schema.entities import Entity
from longtake.core.schema.entity_names import HONORIFICS
from longtake.core.schema.items import NAMED_TAG, name_tags
from longtake.core.storage.edits import edit_log
from longtake.core.text.folding import POSSESSIVE, WordToken, folded_words, phrase_positions, tokens
from longtake.query.reading.identities import EntityResolver, Identity
from longtake.query.reading.windows import Window

_GENERIC = {"character": "person", "object": "thing"}
_NEVER_ALONE = "a an the of in on at and my our his her jr sr"
# These open a query, and so have a capital without being a first name.
_COMMANDS = frozenset({"find", "show", "list", "describe", "count"})
# As a name or a part of one, each of these counts only when it is typed with a capital.
_ALSO_WORDS = """
baker ball banks bear bell berry best big bill bird bishop black blue bob boy bridge brown bush
butler car cat chase cliff cook crystal cross dawn day dog drew field fisher flower ford forest fox
frank gates girl glass gold grace grant gray green grey guy hall hand hill hope house hunt hunter
jack joy king knight lady lake lane light lily little long love man march mark may miles moon new
north old park pat penny price queen rain ray red rice rich river rob rock rose sky small snow star
stone storm street strong sue summer sun swift tree wall waters wells west white will winter wolf
woman wood woods young
"""
_NOT_A_PART = HONORIFICS.union(_NEVER_ALONE.split())
_NEEDS_CAPITAL = frozenset(_ALSO_WORDS.split())

Span = tuple[int, int]


@dataclass(frozen=True)
class NameMatch:
    name: str
    span: Span
    """The characters of the text that name it, less any possessive ending."""
    called: str
    """A plain noun for it, which a model that does not know the name can look for."""
    _cast: EntityResolver
    _members: list[Entity]

    def scenes(self, limit: int) -> list[Item]:
        """Return its first caption items inside the window, in time order."""
        return self._cast.scenes(self._members, limit)


def windows_with_names(index: Index, windows: Sequence[Window], text: str) -> list[Window]:
    """Return the windows in which `find_names` may find something, without asking each in turn."""
    words = {token.word for reading in _readings(text) for token in reading}
    anywhere, claimed = Where("entity", [window.stream.id for window in windows]), set[str]()
    for tags in (name_tags([word]) for word in words):
        claimed.update(e.stream for e in index.tagged(anywhere, tags, index.count(anywhere, tags)))
    return [
        window
        for window in windows
        if window.stream.id in claimed
        or not words.isdisjoint(edit_log(window.archive, window.stream.id).read().by_word)
    ]


def find_names(index: Index, window: Window, text: str) -> list[NameMatch]:
    """Return each place where the text has a name that a user, a strap or speech gave, in order.

    Entities that have the same name are one `NameMatch`.
    """
    cast = EntityResolver(index, window)
    any_claims = index.count(Where("entity", [window.stream.id]), [NAMED_TAG]) > 0
    if not (window.shared_names and (any_claims or cast.edits.names)):
        return []
    readings = _readings(text)
    bearers: dict[tuple[str, ...], dict[str, Identity]] = {}
    for word in dict.fromkeys(token.word for reading in readings for token in reading):
        claimed = cast.tagged(*name_tags([word])) if any_claims else []
        ids = [*cast.edits.by_word.get(word, ()), *(entity.id for entity in claimed)]
        cast.fetch(ids)
        for each in filter(None, map(cast.identity, ids)):
            if each.named_by != "model" and cast.is_current(each.members[0]):
                bearers.setdefault(tuple(folded_words(each.name)), {})[each.id] = each
    names = {words: list(same.values()) for words, same in bearers.items() if words}
    spans: dict[Span, list[Identity]] = {}
    for span, same in (*_whole(names, readings, text), *_in_part(names, readings[1], text)):
        if not any(span[0] < end and start < span[1] for start, end in spans):
            spans[span] = same
    return [
        NameMatch(same[0].name, span, _called(same[0], window), cast, _members(same))
        for span, same in sorted(spans.items(), key=lambda each: each[0])
    ]


def _readings(text: str) -> list[list[WordToken]]:
    return [tokens(text), [_bare(token, text) for token in tokens(text)]]


def _bare(token: WordToken, text: str) -> WordToken:
    if POSSESSIVE.search(text[token.start : token.end]):
        return WordToken(token.word[:-1], token.start, token.end - 2)
    return token


def _whole(
    names: dict[tuple[str, ...], list[Identity]], readings: list[list[WordToken]], text: str
) -> Iterator[tuple[Span, list[Identity]]]:
    for words in sorted(names, key=len, reverse=True):
        for reading in readings:
            for at in phrase_positions(words, [token.word for token in reading]):
                name = names[words][0].name
                if len(words) == 1 and name[0].isupper() and _is_plain_word(reading[at], text):
                    continue
                yield (reading[at].start, reading[at + len(words) - 1].end), names[words]


def _in_part(
    names: dict[tuple[str, ...], list[Identity]], reading: list[WordToken], text: str
) -> Iterator[tuple[Span, list[Identity]]]:
    parts = [(_parts(same[0].name), same) for same in names.values()]
    for token in reading:
        fitting = [same for words, same in parts if token.word in words]
        if len(fitting) != 1 or _is_plain_word(token, text):
            continue
        # "Ada Lovelace" is not Ada Okafor.
        if _names_beside(token, reading, text) <= set(folded_words(fitting[0][0].name)):
            yield (token.start, token.end), fitting[0]


def _is_plain_word(token: WordToken, text: str) -> bool:
    return token.word in _NEEDS_CAPITAL and not text[token.start].isupper()


def _names_beside(token: WordToken, reading: list[WordToken], text: str) -> set[str]:
    beside = (
        other
        for other in reading
        if text[other.end : token.start].isspace() or text[token.end : other.start].isspace()
    )
    words = {each.word for each in beside if text[each.start : each.end].istitle()}
    return {word for word in words - _NOT_A_PART - _COMMANDS if not is_stopword(word)}


def _parts(name: str) -> set[str]:
    """A first and a last name. A label such as "the man in red" has neither."""
    words = [token for token in tokens(name) if token.word not in _NOT_A_PART]
    ends = words[:1] + words[-1:]
    return {each.word for each in ends if name[each.start].isupper() and len(each.word) > 1}


def _members(same: list[Identity]) -> list[Entity]:
    return [member for identity in same for member in identity.members]


def _called(identity: Identity, window: Window) -> str:
    """An able model takes up the names that it reads or is told, so those are passed over."""
    given = (claim.name for member in identity.members for claim in member.claims)
    taken = {word for name in given for word in folded_words(name)}
    nouns = (
        name
        for member in identity.members
        for known_at, name in reversed(member.names)
        if known_at <= window.known_by
        if taken.isdisjoint(folded_words(name)) and not name.istitle()
    )
    return next(nouns, _GENERIC[identity.kind])
