"""What the local models do to save work."""

import numpy as np
from PIL import Image, ImageDraw

from longtake.core.media.pictures import from_jpeg, to_jpeg
from longtake.core.models.local.adapters import EmbeddingCache
from longtake.core.models.local.kernels.speculative import NgramDrafter


def slide(words):
    picture = Image.new("RGB", (768, 432), "white")
    ImageDraw.Draw(picture).text((100, 200), words, "black", font_size=24)
    return picture


def test_a_picture_that_comes_back_is_not_embedded_again_but_a_changed_word_is():
    embedded = []

    def embed(picture):
        embedded.append(picture)
        return np.array([len(embedded)])

    cache, first = EmbeddingCache(embed), slide("Harbour open")
    shown = [first, slide("Harbour shut"), from_jpeg(to_jpeg(first))]
    assert [cache(each).item() for each in shown] == [1, 2, 1]


def test_a_draft_follows_the_longest_suffix_that_was_seen():
    drafter = NgramDrafter()
    assert drafter.draft([1]) == []
    drafter.learn([1, 2, 3, 4])
    drafter.learn([9, 2, 7])
    assert drafter.draft([1, 2]) == [3, 4]
    assert drafter.draft([5, 2]) == [7]
