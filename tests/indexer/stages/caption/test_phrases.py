"""How a small model's caption is split, and what never comes through."""

import pytest

from longtake.indexer.stages.caption.phrases import sentence, split


def parts(caption):
    return [" ".join(phrase.words) for phrase in split(caption)]


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        (
            "A woman in a red and white coat is standing in front of a tall, narrow building.",
            ["a woman", "in a red and white coat", "standing in front of a tall narrow building"],
        ),
        (
            "The image shows a peaceful harbour with a large, glowing crane. It is night.",
            ["a harbour", "with a large glowing crane"],
        ),
        ("A chef holds a pan, possibly frying an egg.", ["a chef", "holding a pan"]),
        ("A cyclist rides past, creating a sense of speed.", ["a cyclist rides"]),
        ("A dog is running on a beach with a bright", ["a dog", "running on a beach"]),
        ("A butterfly gently perched on a lily.", ["a butterfly", "perched on a lily"]),
        ("", [""]),
        ("?", [""]),
    ],
)
def test_a_caption_is_split_up_to_its_first_guess_or_cut(caption, expected):
    assert parts(caption) == expected


@pytest.mark.parametrize(
    ("caption", "expected"),
    [
        ("Two men are sitting at a desk.", "Men sitting at a desk."),
        ("A woman in an Italian scarf is waving.", "A woman in a scarf waving."),
        ("A man in a NASA uniform is in an office.", "A man in a uniform in an office."),
        ("A man is speaking in Paris.", "A man."),
        ("A portrait of Ada Okafor is on a wall.", "On a wall."),
        ('A shop with a sign that reads "OPEN" in red.', "A shop with a sign."),
        ("A shop with the word 'open' on a door.", "A shop."),
        ("A shop with the word open.", "A shop."),
        ("A runner with a bib 47 is on a track.", "A runner on a track."),
        ("A bottle with a 50% label.", "A bottle."),
        ("A bottle with a price of $5.", "A bottle."),
    ],
)
def test_no_name_number_or_quotation_comes_through(caption, expected):
    assert sentence(split(caption)) == expected
