"""Runs a search: ranks scenes by their matches in frames, captions, speech and on-screen text."""

import gc
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import get_args

from PIL.Image import Image

from longtake.core.errors import InputError
from longtake.core.index import Index
from longtake.core.models.protocols import Models
from longtake.core.text.folding import folded_words
from longtake.query.reading.windows import Window
from longtake.query.scenes.reader import SceneReader
from longtake.query.schemas.base import Signal
from longtake.query.schemas.people import PersonRef
from longtake.query.schemas.search import Hit, HitSignal
from longtake.query.search.candidates import CandidateHit, CandidateHits, play_from, words_start
from longtake.query.search.names import QueryNames
from longtake.query.search.occurrences import POINTS, occurrences
from longtake.query.search.parsing import parse_query
from longtake.query.search.passages import overlaps
from longtake.query.search.people_filter import ItemFinder, PeopleFilter
from longtake.query.search.range_edges import INSTANT, LONGEST_RUN_SECONDS, is_shown_after
from longtake.query.search.signals import SignalMatch, SignalScorer, without_repeats
from longtake.query.search.speech import SpeechMatches, SpeechScorer

# A long scene may have dozens of vectors, and they make one hit.
_FRAMES_PER_HIT = 30
_PASSAGES_PER_HIT = 3
# Shortlists are never shorter than for this many hits, so that `k` does not change the order.
_MIN_DEPTH = 10
_OCCURRENCES_PER_HIT = 20
MAX_PHRASES = 8


@contextmanager
def collector_paused() -> Iterator[None]:
    """Pause Python's cyclic garbage collector during a search.

    A search keeps thousands of objects alive, which triggers a full collection every few dozen
    searches. That takes as long as a search. Only the search that paused the collector resumes
    it, so overlapping searches cannot keep it off for good.
    """
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


class Searcher:
    def __init__(
        self,
        index: Index,
        models: Models,
        windows: Sequence[Window],
        only: PeopleFilter | None = None,
    ) -> None:
        self.named_people: list[PersonRef] = []
        """Those whose names were in the text of the last `run`."""
        self._index = index
        self._only = only
        self._finder: ItemFinder = only or index
        self._scorer = SignalScorer(index, self._finder, models, windows)
        self._speech = SpeechScorer(self._scorer, models)
        self._windows = {window.stream.id: window for window in windows}
        self._readers = {window.stream.id: SceneReader(index, window) for window in windows}

    def run(
        self,
        text: str | None,
        image: Image | None,
        signals: Sequence[Signal],
        k: int,
        *,
        for_question: bool = False,
    ) -> list[Hit]:
        """Return the best `k` hits.

        With `for_question`, each is a whole scene, and need not contain the quoted phrases.
        """
        depth, wanted = max(k, _MIN_DEPTH), signals or get_args(Signal)
        verbal = [signal for signal in dict.fromkeys(wanted) if signal != "visual"]
        parsed, names = parse_query(text or ""), self._names(text if "caption" in wanted else None)
        plain, self.named_people = names.plain_text or text, names.people
        candidates = CandidateHits(self._windows, self._readers)
        shortlist = depth * _PASSAGES_PER_HIT
        said, frames = SpeechMatches(), list[SignalMatch]()
        if "visual" in wanted:
            frames = self._scorer.visual(plain, image, depth * _FRAMES_PER_HIT)
        if text and "speech" in wanted:
            # A question's answer may be in any signal, and `ask` re-ranks lines by itself.
            quick, alone = for_question or bool(parsed.phrases), set(wanted) == {"speech"}
            best_frame = max((frame.points for frame in frames), default=-math.inf)
            said = self._speech.search(parsed, shortlist, best_frame, quick=quick, alone=alone)
        candidates.add(self._in_windows(frames if image else said.lowered(frames)), shortlist)
        for signal in verbal if text else ():
            if signal == "speech":
                similar = said.matches
            elif signal == "text":
                similar = self._scorer.written(signal, parsed, shortlist, said.picture_penalty)
            else:
                asked = parse_query(plain or "")
                similar = said.lowered(self._scorer.written(signal, asked, shortlist))
            candidates.add(self._in_windows(similar), shortlist)
            exact = self._occurrences(signal, parsed.phrases, names, depth * _OCCURRENCES_PER_HIT)
            candidates.add(list(without_repeats(exact)) if signal == "text" else exact, len(exact))
        candidates.add(self._in_windows(names.matches(depth * _OCCURRENCES_PER_HIT)), shortlist)
        found = candidates.all()
        names.add_name_points(found, self._readers)
        lacks_phrases = False
        if not for_question and len(parsed.phrases) < 2:
            found = [part for candidate in found for part in candidate.split()]
        if not for_question and verbal and parsed.phrases:
            with_all = [hit for hit in found if len(hit.phrases) == len(parsed.phrases)]
            found, lacks_phrases = with_all or found, not with_all
        found.sort(key=lambda hit: (-hit.score, self._stream_name(hit.stream), hit.time))
        hits = []
        for candidate in found[:k]:
            hit = self._hit(candidate, weak=lacks_phrases or candidate.score < 0)
            hits.append(hit if for_question else self._widened(hit, candidate, sentences=True))
        return hits

    def all_occurrences(self, text: str, signals: Sequence[Signal], limit: int) -> list[Hit]:
        """Return each occurrence of the quoted phrases, or else of all the words, in time order."""
        parsed = parse_query(text)
        if not (phrases := parsed.phrases or list(filter(None, [folded_words(text)]))):
            raise InputError("there is no word to list the occurrences of; give some")
        names = self._names(text if "caption" in signals else None)
        matches = [
            match
            for signal in dict.fromkeys(signals or ("speech", "text"))
            for match in self._occurrences(signal, phrases, names, limit)
        ]
        matches.sort(key=lambda match: (self._stream_name(match.stream), match.start, match.signal))
        candidates = CandidateHits(self._windows, self._readers)
        hits, around = [], None
        for match in matches[:limit]:
            if not (around and around.stream == match.stream and around.spans(match.time)):
                around = candidates.around(match)
            candidate = CandidateHit(match.stream, match.start, match.end, around.scene)
            candidate.add(match)
            hits.append(self._widened(self._hit(candidate, weak=False), candidate, sentences=False))
        return hits

    def without_names(self, text: str) -> str:
        """Return the text with a plain noun in place of each entity's name."""
        return self._names(text).plain_text

    def _names(self, text: str | None) -> QueryNames:
        return QueryNames(self._index, list(self._windows.values()), text or "")

    def _occurrences(
        self, signal: Signal, phrases: list[list[str]], names: QueryNames, limit: int
    ) -> list[SignalMatch]:
        if len(phrases) > MAX_PHRASES:
            raise InputError(f"a query can quote at most {MAX_PHRASES} phrases; leave some out")
        windows = list(self._windows.values())
        matches: list[SignalMatch] = []
        for number, phrase in enumerate(phrases):
            found = occurrences(self._finder, windows, signal, phrase, limit)
            if signal == "caption":
                by_name = names.quoted_matches(phrase, POINTS[signal], limit)
                found = list(dict.fromkeys([*found, *by_name]))
            matches += (replace(match, phrase=number) for match in found)
        return self._in_windows(matches)

    def _in_windows(self, matches: list[SignalMatch]) -> list[SignalMatch]:
        """Drop the matches outside their window, and move the others' times inside it."""
        kept = []
        for match in matches:
            window = self._windows[match.stream]
            start, end = window.trim(match.start, match.end)
            if not overlaps(match.start, match.end, window.trim(0, math.inf)) or start > end:
                continue
            is_earlier_text = match.signal == "text" and match.time < start
            if is_earlier_text and not is_shown_after(self._index, window, match.end, start):
                continue
            # A speaker's lines were chosen by their words, which may lie just outside a turn.
            is_chosen = self._only and self._only.speaker and not self._only.person
            if self._only and not (is_chosen and match.signal == "speech"):
                if not (span := self._only.span_for(match.stream, start, end)):
                    continue
                start, end = max(start, span[0]), min(end, span[1])
            time = max(start, min(match.time, round(end - INSTANT, 3)))
            kept.append(match if time == match.time else replace(match, time=time))
        return kept

    def _stream_name(self, stream: str) -> str:
        return self._windows[stream].stream.name

    def _hit(self, candidate: CandidateHit, *, weak: bool) -> Hit:
        window, matched = self._windows[candidate.stream], candidate.matched
        start, end = window.trim(*self._range_of(candidate))
        scenes = [candidate.scene] if candidate.scene else []
        captions = self._readers[candidate.stream].captions.of(scenes)
        return Hit(
            stream=window.stream.name,
            start=start,
            end=end,
            time=candidate.time,
            play_from=max(_play_time(candidate, start), window.progress.expired.everything.time),
            wall_clock=window.wall_clock(candidate.time),
            score=round(candidate.score, 3),
            matched=self._signals_of(matched),
            caption=next((caption.brief or None for caption in captions.values()), None),
            quote=_quote(candidate),
            weak=weak,
        )

    def _range_of(self, candidate: CandidateHit) -> tuple[float, float]:
        """Return a candidate's scene, or only the part of it that has the person asked for."""
        best, time = candidate.best, candidate.time
        if self._only and self._only.speaker and best.sentence:
            return best.sentence
        span = self._only.span_for(candidate.stream, time, time) if self._only else None
        first, last = span or (0, math.inf)
        return max(candidate.start, first), min(candidate.end, last)

    def _signals_of(self, matched: Sequence[SignalMatch]) -> list[HitSignal]:
        """List a hit's signals. "speech" with "voice" means that the quote is the speaker's."""
        found = [match.signal for match in matched]
        found = [signal for signal in found if signal != "voice" or "speech" not in found]
        return list(dict.fromkeys([*found, *(self._only.signals if self._only else ())]))

    def _widened(self, hit: Hit, candidate: CandidateHit, *, sentences: bool) -> Hit:
        """Widen a hit to cover its matched speech, even past a cut or the window's edge."""
        window, start, end = self._windows[candidate.stream], hit.start, hit.end
        for match in candidate.speech_matches:
            sentence = match.sentence if sentences else None
            first, last = window.trim(*sentence) if sentence else (start, end)
            start, end = min(start, first, match.start), max(end, last, match.end)
        start = max(start, window.progress.expired.everything.time)
        return hit.model_copy(update={"start": start, "end": min(end, window.known_by)})


def _play_time(candidate: CandidateHit, start: float) -> float:
    """Return the time to play a hit from. `start` is that of its scene, within the range."""
    best, speech_matches = candidate.best, candidate.speech_matches
    if best.signal == "speech":
        return play_from(words_start(speech_matches[0]))
    # A frame is taken part-way through its run of alike pictures.
    earliest = candidate.time - LONGEST_RUN_SECONDS / 2 if best.signal == "visual" else best.start
    seen = max(start, play_from(earliest))
    return min([seen, *(play_from(words_start(match)) for match in speech_matches)])


def _quote(candidate: CandidateHit) -> str | None:
    if len(speech_matches := candidate.speech_matches) > 1:
        return " \u2026 ".join(dict.fromkeys(match.quote or "" for match in speech_matches))
    return next((match.quote for match in candidate.matched if match.quote), None)
