"""Scores the scenes that show the entities that a query names."""

from collections.abc import Iterator, Mapping, Sequence

from longtake.core.index import Index
from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.query.entities.name_matching import NameMatch, find_names, windows_with_names
from longtake.query.reading.scenes import SceneReader
from longtake.query.reading.windows import Window
from longtake.query.search.candidates import CandidateHit
from longtake.query.search.passages import passage_of
from longtake.query.search.signals import SignalMatch, passage_match

# For a scene that has everyone who is named.
_ALL_PRESENT_POINTS = 3.0
# Showing the entity answers a query that is only its name, but not one that asks for more.
_BARE_NAME_POINTS, _OTHER_POINTS = 1.0, -4.0


class QueryNames:
    def __init__(self, index: Index, windows: Sequence[Window], text: str) -> None:
        windows = windows_with_names(index, windows, text) if text else []
        self._text = text
        self._by_stream = {window.stream.id: find_names(index, window, text) for window in windows}
        self._all = [name for names in self._by_stream.values() for name in names]
        rest = self._replaced({name.span: "" for name in self._all})
        self._is_only_names = all(map(is_stopword, folded_words(rest)))

    @property
    def plain_text(self) -> str:
        """The query with a plain noun for each name, unless it holds nothing but names."""
        nouns = {name.span: name.called for name in self._all}
        return self._text if self._is_only_names else self._replaced(nouns)

    def matches(self, limit: int) -> list[SignalMatch]:
        points = _BARE_NAME_POINTS if self._is_only_names else _OTHER_POINTS
        return [scene for match in self._all for scene in _scenes_of(match, points, limit)]

    def quoted_matches(self, phrase: list[str], points: float, limit: int) -> list[SignalMatch]:
        """Match a quoted name in each of its entity's scenes, since captions are shown with it."""
        typed = ((match, folded_words(self._text[slice(*match.span)])) for match in self._all)
        in_phrase = (match for match, words in typed if list(phrase_positions(phrase, words)))
        return [scene for match in in_phrase for scene in _scenes_of(match, points, limit)]

    def add_name_points(
        self, candidates: Sequence[CandidateHit], readers: Mapping[str, SceneReader]
    ) -> None:
        """Give each candidate points for the share of the named entities that its scene shows."""
        for stream, named in self._by_stream.items():
            if not (names := {match.name for match in named}):
                continue
            scenes = {hit.scene: hit for hit in candidates if hit.stream == stream and hit.scene}
            for scene, caption in readers[stream].captions.of(list(scenes)).items():
                present = names & {entity.name for entity in caption.entities}
                scenes[scene].name_points = _ALL_PRESENT_POINTS * len(present) / len(names)

    def _replaced(self, words: dict[tuple[int, int], str]) -> str:
        text, edge = self._text, len(self._text)
        for (start, end), word in sorted(words.items(), reverse=True):
            if end <= edge:
                text, edge = text[:start] + word + text[end:], start
        return text


def _scenes_of(named: NameMatch, points: float, limit: int) -> Iterator[SignalMatch]:
    return (passage_match(passage_of(item), [], points) for item in named.scenes(limit))
