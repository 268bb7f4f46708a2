"""The real frame model's check of a caption."""

import pytest

from longtake.app.demo.programme import photograph
from longtake.indexer.stages.caption.grounding import Grounding

pytestmark = pytest.mark.real_models


def test_invented_details_go_and_true_ones_stay(models):
    grounding = Grounding(models.frames, models.frames.embed_picture(photograph("coffee")), [])
    said = "A cup is sitting on a red saucer, surrounded by bananas, with a laptop nearby."
    assert grounding.trim(said) == "A cup on a red saucer."
    assert grounding.trim("A submarine is docked in a harbour.") == ""
