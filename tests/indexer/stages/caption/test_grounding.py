"""What is kept of a small model's caption, by a frame model that knows a few words."""

import numpy as np
import pytest

from longtake.core.models.protocols import Detection
from longtake.indexer.stages.caption.grounding import Grounding
from tests.support.fakes import FakeFrames, words_in

PERSON = Detection("character", "person", (0, 0, 1, 1))


class Counting(FakeFrames):
    """Scores a text by how many of its words are in the frame, less those that are invented."""

    even_odds_cosine = 0.1

    def __init__(self, shown):
        super().__init__("counting")
        self.shown = set(shown.split())

    def embed_text(self, text):
        self.called(text)
        return np.array([len(self.shown.intersection(words_in(text))) / 10], np.float32)


def trim(caption, shown, detections=(PERSON,)):
    return Grounding(Counting(shown), np.ones(1, np.float32), detections).trim(caption)


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("man guitar hand stage", "A man holding a guitar in his hand on a stage."),
        ("man hand stage", "A man on a stage."),
        ("man guitar", "A man holding a guitar."),
        ("woman stage", "A person on a stage."),
        ("stage", "A stage."),
        ("", ""),
    ],
)
def test_a_detail_stays_only_if_it_and_what_it_hangs_on_are_in_the_frame(shown, expected):
    caption = "A man is holding a guitar in his hand, standing on a stage, looking at a crowd."
    assert trim(caption, f"{shown} person crowd" if "woman" in shown else shown) == expected


def test_a_persons_clothes_need_less_evidence_than_other_details():
    class Faint(Counting):
        def embed_text(self, text):
            faint = {"wall", "shirt", "jeans"}.intersection(words_in(text))
            return super().embed_text(text) + len(faint) / 100

    said = "A man is standing against a wall, wearing a shirt and jeans and a hat."
    grounding = Grounding(Faint("man"), np.ones(1, np.float32), [PERSON])
    assert grounding.trim(said) == "A man wearing a shirt and jeans."


def test_an_animal_that_a_rival_beats_is_only_an_animal():
    caption = "A cartoon cat is perched on a branch."
    assert trim(caption, "cartoon cat branch") == "A cartoon cat perched on a branch."
    assert trim(caption, "cartoon squirrel branch") == "A cartoon animal perched on a branch."


def test_a_person_whom_the_detector_does_not_find_is_left_out():
    assert trim("A boy is hiding in a forest.", "boy forest", detections=[]) == "A forest."


def test_a_name_gives_way_to_a_person():
    assert trim("Ada Okafor is speaking at a lectern.", "ada person lectern") == (
        "A person speaking at a lectern."
    )


def test_a_long_caption_costs_a_bounded_number_of_embeddings():
    frames = Counting("ship")
    caption = "A ship " + " ".join(f"in a {letter}" for letter in "bcdefghijklmnop") + "."
    assert Grounding(frames, np.ones(1, np.float32), []).trim(caption) == "A ship."
    assert len(frames.calls) == 6
