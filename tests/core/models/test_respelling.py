import re

import pytest

from longtake.core.models.local.speech.vocabulary import MAX_PROMPTED, respelt
from longtake.core.schema.speech import Word

TERMS = ["Ilse Varnhagen", "Kowloon", "Sánchez", "WHO", "Harris", "East", "Eastmere"]


def timed(text):
    return [Word(n, n + 1, word) for n, word in enumerate(re.findall(r" \S+", f" {text}"))]


def text_of(words):
    return "".join(word.text for word in words).strip()


@pytest.mark.parametrize(
    ("heard", "prompted", "result"),
    [
        ("To Koh Loon, then.", "to Kowloon then", "To Kowloon, then."),
        ("Ask Ilsa Farnhagen.", "Ask Ilse Varnhagen", "Ask Ilse Varnhagen."),
        ("Ask Ilse Farnhagen.", "Ask Ilse Varnhagen", "Ask Ilse Varnhagen."),
        ("Ask Mo Farnhagen.", "Ask Ilse Varnhagen", "Ask Ilse Varnhagen."),
        ("Near East Mear.", "Near Eastmere.", "Near Eastmere."),
        ('"Farnhagen\'s plan"', "Varnhagen's plan", '"Varnhagen\'s plan"'),
        ("Sanchez and Sanches", "Sánchez and Sánchez", "Sánchez and Sánchez"),
        ("In the Cowloon park", "In Kowloon park", "In the Kowloon park"),
        # Only the term is taken from the second transcript.
        ("We saw Cowloon today", "Harris, we see Kowloon", "We saw Kowloon today"),
        # Whisper does not hear the term there, or writes it only somewhere else.
        ("We left Paris today", "We left Paris today", "We left Paris today"),
        ("We left Paris today", "Harris. We left Paris today", "We left Paris today"),
        ("We left Cowloon", "", "We left Cowloon"),
    ],
)
def test_a_word_changes_only_where_it_is_like_a_term_that_whisper_hears(heard, prompted, result):
    assert text_of(respelt(timed(heard), TERMS, lambda _: prompted)) == result


def test_new_words_share_the_time_of_the_old():
    words = respelt(
        timed("Koh Loon met Ilsefarnhagen"), TERMS, lambda _: "Kowloon met Ilse Varnhagen"
    )
    assert [word[:2] for word in words] == [(0, 2), (2, 3), (3, 3.5), (3.5, 4)]


@pytest.mark.parametrize("heard", ["", "Good evening.", "in Kowloon's port, said Varnhagen"])
def test_with_nothing_to_correct_whisper_is_never_told_the_terms(heard):
    prompts = []
    assert respelt(timed(heard), TERMS, prompts.append) == timed(heard)
    assert prompts == []


def test_of_many_terms_only_the_likest_are_in_the_prompt():
    prompts = []
    many = [*(f"Kowloon{letter}{letter}a" for letter in "bcdfgjklmnprstvz"), "Kowloon"]
    respelt(timed("Cowloon"), many, lambda prompt: prompts.append(prompt) or "")
    assert len(prompts[0].split()) == MAX_PROMPTED
    assert prompts[0].endswith(" Kowloon.")
