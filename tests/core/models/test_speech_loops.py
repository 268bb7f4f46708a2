import pytest

from longtake.core.models.local.speech.loops import has_repeats, loop_start, without_instant_words
from longtake.core.schema.speech import Word


@pytest.mark.parametrize(
    ("text", "repeats"),
    [
        (" Thank you all." * 3, True),
        (" no" * 4, True),
        ("\u10da" * 16, True),
        (" No, no, no. It cost 1000000000 pounds..........", False),
    ],
)
def test_repeats_are_seen_in_any_script_but_not_in_numbers(text, repeats):
    assert has_repeats(text) == repeats


@pytest.mark.parametrize(
    ("tokens", "start"),
    [
        ([1, 2, *[3, 4, 5] * 9, 3], 2),
        ([7] * 20, 0),
        ([9, *range(20), *range(20), 0, 1], 1),
        ([*[1, 2] * 9, 3], None),
        ([1, 2, 3, 3, 3], None),
        ([], None),
    ],
)
def test_a_loop_starts_at_its_first_turn_and_runs_to_the_end(tokens, start):
    assert loop_start(tokens) == start


def test_a_phrase_that_takes_no_time_is_dropped_but_a_short_word_stays():
    said = [Word(0, 0, " A"), Word(0, 0.5, " storm."), Word(0.5, 1, " Run!")]
    invented = [Word(1, 1.02, f" {text}") for text in ("Thanks", "for", "watching.")]
    assert without_instant_words([*said, *invented]) == said
