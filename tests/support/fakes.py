"""Fake models for footage of plain colours. They take each colour for a creature: red is a fox."""

import re
from dataclasses import replace
from hashlib import sha256

import numpy as np

from longtake.core.index.bm25 import is_stopword, stems
from longtake.core.media.pictures import from_jpeg
from longtake.core.models.local.adapters import LocalVlm
from longtake.core.models.protocols import Detection, Models, Reading
from tests.support.fake_model import Fake
from tests.support.fake_speech import FakeListener
from tests.support.fake_text import FakeReader
from tests.support.media.programme import COLOURS, colour_of
from tests.support.people.models import FakeFaces, FakeVoices

CREATURES = {"red": "fox", "green": "frog", "blue": "whale", "yellow": "canary", "white": "swan"}
ABSENT = {"hat", "unicorn"}


def vector(words, vocabulary):
    counts = np.array([0.1, *(each in words for each in vocabulary)], np.float32)
    return counts / np.linalg.norm(counts)


def words_in(text):
    return re.findall(r"\w+", text.lower())


def keyword_stems(text):
    words = (word for word in words_in(text) if not is_stopword(word))
    return stems(" ".join(words)) - stems("say mention screen")


def _captions(creature):
    return f"A {creature} rests.", f"A {creature}."


class FakeFrames(Fake):
    even_odds_cosine = 0.5

    def embed_picture(self, picture):
        self.called(colour_of(picture))
        return vector([colour_of(picture)], COLOURS)

    def embed_text(self, text):
        self.called(text)
        # It bears out the fake vision model's captions, but a search for "fox" finds no frame.
        seen = [colour for colour, name in CREATURES.items() if text in _captions(name)]
        return vector(seen or words_in(text), COLOURS)


class FakeText(Fake):
    def embed(self, text):
        self.called(text)
        # Texts with no creature in them are alike only if they are the same.
        seed = int.from_bytes(sha256(" ".join(words_in(text)).encode()).digest())
        rest = np.random.default_rng(seed).normal(0, 0.01, 128)
        creatures = [each in words_in(text) for each in CREATURES.values()]
        both = np.array([*creatures, *rest], np.float32)
        return both / np.linalg.norm(both)


class FakeEnglish(Fake):
    """Takes ASCII for English. Cosines run from 0.2 to 0.8, by the share of keywords."""

    def cosines(self, query, passages):
        self.called((query, *passages))
        wanted = stems(query)
        return [
            0.2 + 0.6 * len(wanted & stems(passage)) / max(1, len(wanted))
            if (query + passage).isascii()
            else None
            for passage in passages
        ]


class FakeReranker(Fake):
    """Scores a passage from -8 to 8, by the share of the query's keywords that it has."""

    def score(self, query, passages):
        self.called(query)
        wanted = keyword_stems(query)
        shares = (len(wanted & stems(passage)) / max(1, len(wanted)) for passage in passages)
        return [16 * share - 8 for share in shares]


class FakePassageReader(Fake):
    """Finds the sentence with all of a question's keywords, and answers with its other ones."""

    def read(self, question, passage):
        self.called((question, passage))
        asked = keyword_stems(question)
        for sentence in re.split(r"(?<=[.?!)])\s+", passage):
            new = [w for w in re.finditer(r"[\w:]+", sentence) if keyword_stems(w[0]) - asked]
            if new and asked <= keyword_stems(sentence):
                return Reading({sentence[new[0].start() : new[-1].end()]: 0.98}, 0.01)
        return Reading({"purple": 0.01}, 0.98)

    def states(self, question, passage):
        return 0.95 if keyword_stems(question) <= keyword_stems(passage) else 0.05

    def choose(self, question, passage, options):
        self.called((question, passage))
        if list(options) == ["yes", "no"]:
            chance = self.states(question, passage)
            return [0, chance] if "not" in words_in(passage) else [chance, 0]
        said = [keyword_stems(option) <= keyword_stems(passage) for option in options]
        return [0.95 * each / max(1, sum(said)) for each in said]

    def is_ready(self):
        return False

    def supports(self, description, passages):
        self.called((description, *passages))
        return [6 * self.states(description, passage) - 3 for passage in passages]

    def translate(self, text):
        return text, 0.9


class FakeSubjects(Fake):
    def detect(self, picture):
        self.called(colour_of(picture))
        return [Detection("character", "dog", (0.3, 0.3, 0.7, 0.9))]

    def embed(self, crop):
        return vector([colour_of(crop)], COLOURS)


class FakeVlm(Fake):
    ability = "small"
    concurrency = 1
    max_pictures = 1
    max_characters = None

    def check(self):
        pass

    def generate(self, request):
        (jpeg,) = request.pictures
        colour = colour_of(from_jpeg(jpeg))
        self.called((colour, request.instructions, request.data, sha256(jpeg).hexdigest()))
        if request.meter:
            request.meter.count(1, 80, 2)
        creature = CREATURES[colour]
        if "yes or no" in request.instructions:
            named = set(words_in(request.data)) & {*CREATURES, *CREATURES.values(), *ABSENT}
            return "Yes" if named <= {colour, creature} else "No"
        if option := re.search(rf"^([A-Z])\. .*{creature}", request.data, re.MULTILINE):
            return option[1]
        return f"A {creature} rests." if "Describe" in request.instructions else f"A {creature}."

    def score_choices(self, request, replies):
        said = self.generate(request)
        return [float(said == each) if said in replies else 1 / len(replies) for each in replies]

    def generate_json(self, request, form):
        raise TypeError("a small model cannot fill in a form")

    def call_tools(self, request, tools, rounds):
        raise TypeError("a small model cannot call tools")


def fake_models(frames="frames", vlm="vlm"):
    chat = FakeVlm(vlm)
    return Models(
        frames=FakeFrames(frames),
        text=FakeText("text"),
        subjects=FakeSubjects("subjects"),
        faces=FakeFaces("faces"),
        voices=FakeVoices("voices"),
        vlm=chat,
        llm=chat,
        speech=FakeListener("speech"),
        ocr=FakeReader("ocr"),
        english=FakeEnglish("english"),
        reranker=FakeReranker("reranker"),
        reader=FakePassageReader("reader"),
    )


def with_endpoints(fakes, real):
    """Keep the real client wherever the settings name an endpoint."""
    vlm, llm = (fakes.vlm if isinstance(each, LocalVlm) else each for each in (real.vlm, real.llm))
    return replace(fakes, vlm=vlm, llm=llm)
