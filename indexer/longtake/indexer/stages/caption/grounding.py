"""Keeps the phrases of a small model's caption that the frame model finds in the frame.

A true detail brings a sentence nearer to its frame, and an invented one does not.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from longtake.core.models.protocols import Detection, FrameEncoder
from longtake.core.vectors import Vector
from longtake.indexer.stages.caption.phrases import POSSESSIVES, Phrase, sentence, split, word_set

# Cosines, as shares of the frame model's `even_odds_cosine`. A person is also detected, and
# "a man" says so little of a frame that it scores low.
_LEAST_FOR_PERSON, _LEAST_FOR_SUBJECT = 0.52, 0.75
# A subject that is weak alone, such as "a hand", stands if its whole sentence scores this.
_LEAST_FOR_SENTENCE = 1.15
# The small model is seldom wrong about a person's hair or clothes, which add little to a cosine.
_LEAST_GAIN, _LEAST_GAIN_FOR_LOOKS = 0.14, 0.04
# Each check costs a text embedding, and a caption's later phrases are the least often true.
_MAX_CHECKS, _MAX_DETAILS = 5, 3
_CACHED_TEXTS = 1024

PEOPLE = word_set("man men woman women boy boys girl girls child children lady guy person people")
_DRAWN = word_set("cartoon animated")
_ANIMALS = word_set("""
bear bird cat chinchilla cow deer dog elephant fox goat gorilla horse lion monkey mouse panda pig
rabbit raccoon sheep squirrel tiger wolf
""")
# The small model mistakes these for one another, so each must score best in its group. If it does
# not, the word after the group takes its place.
_RIVALS = (
    (_ANIMALS, "animal"),
    (word_set("man woman"), "person"),
    (word_set("boy girl"), "child"),
)
# The frame model can tell neither posture nor gaze, nor where in the frame something is.
_POSTURES = word_set("displayed lying placed seated set sitting standing")
_GAZES = word_set("facing gazing looking staring watching")
_POSITIONS = word_set("""
background bottom center corner distance foreground front her him it left middle right side them top
""")
_PLACE_LINKS = {"against", "in", "in front of", "inside", "on", "outside", "under"}


class TextSide:
    """The frame model as captions use it. Its own `load` may load only the side for pictures."""

    def __init__(self, encoder: FrameEncoder) -> None:
        self.name = encoder.name
        self._encoder = encoder

    def load(self) -> None:
        _embedded(self._encoder.embed_text, "A person.")


@dataclass(frozen=True)
class Grounding:
    """Checks a caption against one frame's vector, and against what the detector found in it."""

    encoder: FrameEncoder
    frame: Vector
    detections: Sequence[Detection]

    def trim(self, caption: str) -> str:
        """Return what the frame bears out of a caption, as one sentence, or "" if nothing."""
        subject, *details = split(caption)
        if checked := self._subject(subject):
            kept = self._with_details(checked, details)
            least = _LEAST_FOR_SUBJECT if PEOPLE.isdisjoint(checked.thing) else _LEAST_FOR_PERSON
            if self._score([checked]) >= least or self._score(kept) >= _LEAST_FOR_SENTENCE:
                return sentence(kept)
        places = (Phrase(thing=phrase.thing) for phrase in details if _is_place(phrase))
        place = next((place for place in places if place.thing[0] != "the"), None)
        return sentence([place]) if place and self._score([place]) >= _LEAST_FOR_SUBJECT else ""

    def _subject(self, phrase: Phrase) -> Phrase | None:
        """Return the subject or a broader word for it, or None if the detector denies it."""
        has_character = any(found.kind == "character" for found in self.detections)
        if not phrase.thing:  # The model gave a name, or nothing that could be parsed.
            phrase = Phrase(thing=["a", "person"])
        if beaten := self._beaten(phrase):
            if not has_character:
                return None
            return Phrase(thing=["a", *_DRAWN.intersection(phrase.thing[1:2]), beaten])
        has_person = any(found.label == "person" for found in self.detections)
        return phrase if has_person or PEOPLE.isdisjoint(phrase.thing) else None

    def _with_details(self, subject: Phrase, details: list[Phrase]) -> list[Phrase]:
        """Add each detail in turn, if it brings the sentence so far nearer to the frame."""
        kept, checks, follows_kept, is_looks = [subject], 0, True, False
        is_person = not PEOPLE.isdisjoint(subject.thing)
        for phrase in details:
            if checks == _MAX_CHECKS or len(kept) > _MAX_DETAILS:
                break
            detail = _checkable(phrase) if follows_kept or _stands_alone(phrase) else None
            goes_on = is_looks and phrase.link == ["and"] and not phrase.verb
            is_looks = is_person and (goes_on or _is_looks(phrase, phrase is details[0]))
            follows_kept = False
            if detail and not self._beaten(detail):
                checks += 1
                before = [subject] if is_looks else kept
                gain = self._score([*before, detail]) - self._score(before)
                if follows_kept := gain >= (_LEAST_GAIN_FOR_LOOKS if is_looks else _LEAST_GAIN):
                    kept.append(detail)
        return kept

    def _beaten(self, phrase: Phrase) -> str | None:
        """Return a broader word for a phrase's creature, if a rival fits the frame better."""
        for group, broader in _RIVALS:
            for word in phrase.thing:
                if said := group & {word, word.removesuffix("s")}:
                    scores = {rival: self._score([Phrase(thing=["a", rival])]) for rival in group}
                    if scores[min(said)] < max(scores.values()):
                        return broader
        return None

    def _score(self, phrases: list[Phrase]) -> float:
        cosine = float(_embedded(self.encoder.embed_text, sentence(phrases)) @ self.frame)
        return cosine / self.encoder.even_odds_cosine


def is_drawn_creature(caption: str) -> bool:
    """Say whether a caption, before it is trimmed, is of a cartoon whose subject is not human."""
    return not _DRAWN.isdisjoint(caption.lower().split()) and PEOPLE.isdisjoint(
        split(caption)[0].thing
    )


def _checkable(phrase: Phrase) -> Phrase | None:
    """Return the part of a phrase that the frame model can judge, if there is one."""
    is_position = len(phrase.thing) <= 2 and not _POSITIONS.isdisjoint(phrase.thing[-1:])
    if is_position or not _GAZES.isdisjoint(phrase.verb) or (phrase.link and not phrase.thing):
        return None
    if not _POSTURES.isdisjoint(phrase.verb):
        phrase = replace(phrase, verb=[])
    return phrase if phrase.words else None


def _is_looks(phrase: Phrase, is_first: bool) -> bool:
    """Say whether a phrase about a person gives their hair or clothes."""
    opening = [*phrase.verb, *phrase.link]
    return opening == ["wearing"] or (is_first and opening in (["in"], ["with"]))


def _stands_alone(phrase: Phrase) -> bool:
    """Say whether a phrase still says the same when the one before it is dropped."""
    return phrase.opens_clause or _is_place(phrase)


def _is_place(phrase: Phrase) -> bool:
    is_own = not POSSESSIVES.isdisjoint(phrase.thing)
    return " ".join(phrase.link) in _PLACE_LINKS and not is_own and _checkable(phrase) is not None


@lru_cache(_CACHED_TEXTS)
def _embedded(embed: Callable[[str], Vector], text: str) -> Vector:
    return embed(text)
