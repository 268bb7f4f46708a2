"""What the local models do to save work."""

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from longtake.core.media.pictures import from_jpeg, to_jpeg
from longtake.core.models.local.adapters import EmbeddingCache
from longtake.core.models.local.kernels.linear import FbgemmInt8Linear, OneDnnInt8Linear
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


def test_guesses_follow_the_longest_ending_that_was_seen():
    drafter = NgramDrafter()
    assert drafter.draft([1]) == []
    drafter.learn([1, 2, 3, 4])
    drafter.learn([9, 2, 7])
    assert drafter.draft([1, 2]) == [3, 4]
    assert drafter.draft([5, 2]) == [7]


@pytest.mark.skipif(
    not torch.backends.cpu.get_cpu_capability().startswith("AVX"), reason="8 bits are for x86"
)
@pytest.mark.parametrize("quantised", [OneDnnInt8Linear, FbgemmInt8Linear])
def test_eight_bits_stay_close_to_floats_beside_a_huge_activation(quantised):
    torch.manual_seed(0)
    plain, given = torch.nn.Linear(256, 64), torch.randn(1, 5, 256)
    given[0, 0, 7], given[0, 1] = 3000, 0
    with torch.inference_mode():
        expected, found = plain(given), quantised(plain)(given)
    assert torch.cosine_similarity(expected, found, dim=-1).min() > 0.999
    assert float(found.norm() / expected.norm()) == pytest.approx(1, abs=0.02)
