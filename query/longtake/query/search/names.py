"""What the names in a query add to a search: the scenes that their bearers are in."""

from collections.abc import Iterator, Mapping, Sequence

from longtake.core.index import Index
from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.query.entities.name_matching import NameMatch, find_names
from longtake.query.reading.scenes import SceneReader
from longtake.query.reading.windows import Window
from longtake.query.search.candidates import CandidateHit
from longtake.query.search.passages import passage_of
from longtake.query.search.signals import SignalMatch, passage_match

# For a scene that has everyone who is named.
_PRESENCE_POINTS = 3.0
# Being there is all that a bare name asks for. It is too little when the query asks for more.
_BARE_NAME_POINTS, _OTHER_POINTS = 1.0, -4.0


class QueryNames:
    def __init__(self, index: Index, windows: Sequence[Window], text: str) -> None:
        self._text = text
        self._named = {window.stream.id: find_names(index, window, text) for window in windows}
        self._all = [each for named in self._named.values() for each in named]

    @property
    def plain_text(self) -> str:
        """The query for models that do not know the names. A bare name is left as it is."""
        return self._text if self._is_bare else self._with({e.span: e.called for e in self._all})

    @property
    def _is_bare(self) -> bool:
        return all(
            map(is_stopword, folded_words(self._with({each.span: "" for each in self._all})))
        )

    def clues(self, limit: int) -> list[SignalMatch]:
        points = _BARE_NAME_POINTS if self._is_bare else _OTHER_POINTS
        return [clue for each in self._all for clue in _scenes_of(each, points, limit)]

    def quoted(self, phrase: list[str], points: float, limit: int) -> list[SignalMatch]:
        """Captions are read with names in them, so a quoted name is in each of its scenes."""
        typed = ((each, folded_words(self._text[slice(*each.span)])) for each in self._all)
        bearers = (each for each, words in typed if list(phrase_positions(phrase, words)))
        return [clue for each in bearers for clue in _scenes_of(each, points, limit)]

    def favour(self, moments: Sequence[CandidateHit], readers: Mapping[str, SceneReader]) -> None:
        for stream, named in self._named.items():
            if not (names := {each.name for each in named}):
                continue
            scenes = {each.scene: each for each in moments if each.stream == stream and each.scene}
            for scene, caption in readers[stream].captions.of(list(scenes)).items():
                present = names & {entity.name for entity in caption.entities}
                scenes[scene].presence = _PRESENCE_POINTS * len(present) / len(names)

    def _with(self, words: dict[tuple[int, int], str]) -> str:
        text, edge = self._text, len(self._text)
        for (start, end), word in sorted(words.items(), reverse=True):
            if end <= edge:
                text, edge = text[:start] + word + text[end:], start
        return text


def _scenes_of(named: NameMatch, points: float, limit: int) -> Iterator[SignalMatch]:
    return (passage_match(passage_of(item), [], points) for item in named.scenes(limit))
