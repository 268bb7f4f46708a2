"""Chooses the few sentences, or failing those the captions, that best stand for a chapter."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from longtake.core.text.folding import folded_words
from longtake.query.outline.material import SceneCaption, Utterance, cosines
from longtake.query.outline.records import Extract

_MAX_SENTENCES, _MAX_SUBJECTS = 3, 3
_SENTENCE_CHARACTERS = 300
_WORDS_IN_A_STATEMENT = 4
# Another sentence must bring the chosen ones this much nearer to all the rest, in mean cosine.
_WORTH_ADDING = 0.06
# A story's first sentence tends to say what it is about, and so counts for this much more.
_LEAD_BONUS = 0.08

_PICTURE = "(?:the|this) (?:image|picture|scene|video|frame)"
_PREAMBLE = re.compile(
    rf"^(?:in {_PICTURE},? (?:we (?:can )?see |there (?:is|are) )?"
    rf"|(?:{_PICTURE}|an? [\w-]+ (?:scene|photograph)) "
    r"(?:captures|shows|depicts|features|displays|is of|is) "
    r"|an? close-up(?: view| shot)? of |an? (?:scene|view|shot|picture|image) of )",
    re.IGNORECASE,
)
# Captions are in English. What follows their subject is where a small model invents.
_AFTER_SUBJECT = re.compile(
    r"(?:(?<=[a-z]{3})\.|\.$|[;:]"
    r"| (?:is|are|was|were|has|have|with|while|that|which|who|in|on|at|against|under|from"
    r"|near|by|shows|stands|sits|displays|(?<!\ba )(?<!\ban )(?!building|painting)\w{3,}(?:ing|ed)"
    r"(?= (?:an?|the|in|on|at|to|up|down|by|with|through|over|around)\b))\b"
    r"|,(?= (?:an?|the|\w+ly) ))(?![^(]*\))"
)
# A word such as "stuffed" or "futuristic" is the model's guess. Other words before a noun may be
# part of it, as in "hot dog".
_GUESSED_QUALITY = re.compile(
    r"^(?:(an?|the) )?(?:\w+ly )?(?:[a-z-]{2,}[a-df-z]ed|\w{3,}(?:istic|ful|ous)),? "
    r"(?!(?:and|or|of)\b)(?=(?-i:[a-z]))",
    re.IGNORECASE,
)
# A small model misreads lettering, which is READ's to tell.
_ABOUT_LETTERING = re.compile(r"[\"\u201c]|\b(?:text|words?|reads|says)\b")
_VOWEL_SOUND = re.compile("[aeio]|u(?![a-z][aeiou])")
_MIN_SUBJECT_SHARE = 0.25


def shortened(text: str, limit: int) -> str:
    """Put a text on one line of at most `limit` characters, cutting between words if possible."""
    line = " ".join(text.split())
    if len(line) <= limit:
        return line
    space = line.rfind(" ", limit // 2, limit)
    return line[: space if space > 0 else limit - 1].rstrip(",;:") + "\u2026"


def statements(said: Sequence[Utterance]) -> list[Utterance]:
    """Return the sentences that are long enough to say something."""
    return [line for line in said if len(folded_words(line.text)) >= _WORDS_IN_A_STATEMENT]


def key_sentences(said: Sequence[Utterance]) -> list[Extract]:
    """Return the most typical sentence, and then those that best cover the rest, in time order."""
    if not (lines := statements(said) or said):
        return []
    vectors = np.stack([line.vector for line in lines])
    seconds = np.array([max(line.end - line.start, 0.01) for line in lines])
    likeness, shares = cosines(vectors, vectors), seconds / seconds.sum()
    picked: list[Utterance] = []
    reached = np.full(len(lines), -1.0)
    while len(picked) < _MAX_SENTENCES:
        gains = ((likeness - reached).clip(0) * shares).sum(axis=1)
        gains[0] += 0 if picked else _LEAD_BONUS
        if gains[best := gains.argmax()] < _WORTH_ADDING:
            break
        picked.append(lines[best])
        reached = np.maximum(reached, likeness[best])
    return [
        Extract(
            start=s.start, end=s.end, text=shortened(s.text, _SENTENCE_CHARACTERS), source="speech"
        )
        for s in sorted(picked, key=lambda line: line.start)
    ]


def agreed_subjects(captions: Sequence[SceneCaption], start: float, end: float) -> list[Extract]:
    """Return the subjects on which the captions of a range agree, the longest shown first."""
    seconds: dict[frozenset[str], float] = defaultdict(float)
    first: dict[frozenset[str], Extract] = {}
    for caption in captions:
        inside, text = min(end, caption.end) - max(start, caption.start), subject_of(caption.text)
        is_inside = inside >= min(end - start, caption.end - caption.start) / 2
        words = frozenset(folded_words(text)) - {"a", "an", "the"}
        if words and is_inside and not _ABOUT_LETTERING.search(caption.text):
            seconds[words] += inside
            subject = Extract(start=caption.start, end=caption.end, text=text, source="caption")
            first.setdefault(words, subject)
    least, subjects = _MIN_SUBJECT_SHARE * sum(seconds.values()), list[Extract]()
    while seconds and len(subjects) < _MAX_SUBJECTS:
        # "A cartoon rabbit" bears out "A rabbit".
        support = {one: sum(s for other, s in seconds.items() if one <= other) for one in seconds}
        if support[best := max(support, key=support.__getitem__)] < least:
            break
        subjects.append(first[best])
        seconds = {other: s for other, s in seconds.items() if not best <= other}
    return subjects


def subject_of(caption: str) -> str:
    """Return what a caption is of: "A red bus" for "A red bus is parked by a tower"."""
    subject = _AFTER_SUBJECT.split(_PREAMBLE.sub("", caption), maxsplit=1)[0].strip(" ,")
    if quality := _GUESSED_QUALITY.match(subject):
        article, subject = (quality[1] or "").lower(), subject[quality.end() :]
        if article in ("a", "an"):
            article = "an" if _VOWEL_SOUND.match(subject) else "a"
        subject = f"{article} {subject}".lstrip()
    return subject[:1].upper() + subject[1:]
