"""Finds the entities that a query or a question names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from longtake.core.index import Index, Item, Where
from longtake.core.index.bm25 import is_stopword
from longtake.core.schema.entity_names import HONORIFICS
from longtake.core.schema.items import NAMED_TAG, name_tags
from longtake.core.stages import FACE
from longtake.core.storage.edits import edit_log
from longtake.core.text.folding import POSSESSIVE, WordToken, folded_words, phrase_positions, tokens
from longtake.query.people.reader import PeopleReader
from longtake.query.reading.windows import Window
from longtake.query.scenes.identities import EntityResolver, Identity

_GENERIC = {"character": "person", "object": "thing"}
_FILLER_WORDS = "a an the of in on at and my our his her jr sr"
# These open a query, and so have a capital without being a first name.
_COMMANDS = frozenset({"find", "show", "list", "describe", "count"})
# These names are also common words, so they match only when typed with a capital.
_ALSO_WORDS = """
baker ball banks bear bell berry best big bill bird bishop black blue bob boy bridge brown bush
butler car cat chase cliff cook crystal cross dawn day dog drew field fisher flower ford forest fox
frank gates girl glass gold grace grant gray green grey guy hall hand hill hope house hunt hunter
jack joy king knight lady lake lane light lily little long love man march mark may miles moon new
north old park pat penny price queen rain ray red rice rich river rob rock rose sky small snow star
stone storm street strong sue summer sun swift tree wall waters wells west white will winter wolf
woman wood woods young
"""
_NOT_A_PART = HONORIFICS.union(_FILLER_WORDS.split())
_NEEDS_CAPITAL = frozenset(_ALSO_WORDS.split())

Span = tuple[int, int]


@dataclass(frozen=True)
class NameMatch:
    name: str
    span: Span
    """Where the name is in the text, as character offsets, without any possessive ending."""
    called: str
    """A plain noun for the entity, which a model that does not know the name can look for."""
    _resolver: EntityResolver
    _identities: list[Identity]

    def scenes(self, limit: int) -> list[Item]:
        """Return the window's first `limit` caption items that show the entity, in time order."""
        members = (member for identity in self._identities for member in identity.members)
        return self._resolver.scenes(members, limit)


def windows_with_names(index: Index, windows: Sequence[Window], text: str) -> list[Window]:
    """Return the windows where a word of the text may be an entity's name. A cheap prefilter."""
    words = set(name_words(text))
    anywhere, claimed = Where("entity", [window.stream.id for window in windows]), set[str]()
    for tags in (name_tags([word]) for word in words):
        items = index.tagged(anywhere, tags, index.count(anywhere, tags))
        claimed.update(item.stream for item in items)
    with_faces = next((each for each in windows if each.progress.done.of(FACE.coverage)), None)
    names_a_person = with_faces and any(map(PeopleReader(with_faces.archive).named, words))
    return [
        window
        for window in windows
        if window.stream.id in claimed
        or (names_a_person and window.progress.done.of(FACE.coverage))
        or not words.isdisjoint(edit_log(window.archive, window.stream.id).read().by_word)
    ]


def find_names(index: Index, window: Window, text: str) -> list[NameMatch]:
    """Return each place where the text names an entity, in order.

    Only names from a user, a strap or speech count. Entities with one name share a `NameMatch`.
    """
    resolver = EntityResolver(index, window)
    any_claims = index.count(Where("entity", [window.stream.id]), [NAMED_TAG]) > 0
    has_faces = window.progress.done.of(FACE.coverage)
    if not (window.shared_names and (any_claims or has_faces or resolver.edits.names)):
        return []
    by_name: dict[tuple[str, ...], dict[str, Identity]] = {}
    for word in name_words(text):
        claimed = resolver.tagged(*name_tags([word])) if any_claims else []
        ids = [*resolver.edits.by_word.get(word, ()), *(entity.id for entity in claimed)]
        ids += resolver.named_by_face(word)
        resolver.prefetch(ids)
        for identity in filter(None, map(resolver.identity, ids)):
            if identity.named_by != "model" and resolver.is_current(identity.members[0]):
                by_name.setdefault(tuple(folded_words(identity.name)), {})[identity.id] = identity
    groups = (list(same.values()) for same in by_name.values())
    names = {same[0].name: same for same in groups}
    return [
        NameMatch(name, span, _plain_noun(names[name][0], window), resolver, names[name])
        for span, name in spans_of_names(text, names).items()
    ]


def name_words(text: str) -> list[str]:
    """Return the folded words of a text that may be part of a name, with and without any "'s"."""
    return list(dict.fromkeys(token.word for each in _tokenisations(text) for token in each))


def spans_of_names(text: str, names: Iterable[str]) -> dict[Span, str]:
    """Map each place where a text has a name, or a part that only one name has, to that name."""
    by_words = {words: name for name in names if (words := tuple(folded_words(name)))}
    tokenisations, spans = _tokenisations(text), dict[Span, str]()
    full_names = _full_names(by_words, tokenisations, text)
    for span, name in (*full_names, *_partial_names(by_words, tokenisations[1], text)):
        if not any(span[0] < end and start < span[1] for start, end in spans):
            spans[span] = name
    return dict(sorted(spans.items()))


def _tokenisations(text: str) -> list[list[WordToken]]:
    return [tokens(text), [_without_possessive(token, text) for token in tokens(text)]]


def _without_possessive(token: WordToken, text: str) -> WordToken:
    if POSSESSIVE.search(text[token.start : token.end]):
        return WordToken(token.word[:-1], token.start, token.end - 2)
    return token


def _full_names(
    names: dict[tuple[str, ...], str], tokenisations: list[list[WordToken]], text: str
) -> Iterator[tuple[Span, str]]:
    for words in sorted(names, key=len, reverse=True):
        for text_tokens in tokenisations:
            for at in phrase_positions(words, [token.word for token in text_tokens]):
                name = names[words]
                if len(words) == 1 and name[0].isupper() and _is_plain_word(text_tokens[at], text):
                    continue
                yield (text_tokens[at].start, text_tokens[at + len(words) - 1].end), name


def _partial_names(
    names: dict[tuple[str, ...], str], text_tokens: list[WordToken], text: str
) -> Iterator[tuple[Span, str]]:
    parts = [(_parts(name), name) for name in names.values()]
    for token in text_tokens:
        fitting = [name for words, name in parts if token.word in words]
        if len(fitting) != 1 or _is_plain_word(token, text):
            continue
        # "Ada Lovelace" is not Ada Okafor.
        if _names_beside(token, text_tokens, text) <= set(folded_words(fitting[0])):
            yield (token.start, token.end), fitting[0]


def _is_plain_word(token: WordToken, text: str) -> bool:
    return token.word in _NEEDS_CAPITAL and not text[token.start].isupper()


def _names_beside(token: WordToken, text_tokens: list[WordToken], text: str) -> set[str]:
    beside = (
        other
        for other in text_tokens
        if text[other.end : token.start].isspace() or text[token.end : other.start].isspace()
    )
    words = {other.word for other in beside if text[other.start : other.end].istitle()}
    return {word for word in words - _NOT_A_PART - _COMMANDS if not is_stopword(word)}


def _parts(name: str) -> set[str]:
    """Return a name's first and last words. A label such as "the man in red" has none."""
    words = [token for token in tokens(name) if token.word not in _NOT_A_PART]
    ends = words[:1] + words[-1:]
    return {token.word for token in ends if name[token.start].isupper() and len(token.word) > 1}


def _plain_noun(identity: Identity, window: Window) -> str:
    """Return the vision model's noun for an entity, skipping names it copied from the footage."""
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
