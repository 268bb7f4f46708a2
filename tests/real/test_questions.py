"""Questions that speech answers, with the real text model over subtitles."""

from dataclasses import replace

import pytest

from tests.support.media.programme import make_programme

pytestmark = pytest.mark.real_models

SAID = [
    "Somebody must have stolen the crown jewels.",
    "The bridge was closed because of the storm.",
    "Preheat the oven to 180 degrees.",
]


def test_a_sentence_answers_in_other_words_and_not_about_other_things(
    models, fakes, library, tmp_path
):
    fakes.models = replace(fakes.models, text=models.text)
    cues = (f"00:00:{6 * n:02},000 --> 00:00:{6 * n + 2:02},000\n{e}\n" for n, e in enumerate(SAID))
    (tmp_path / "film.srt").write_text("\n".join(cues))
    library.index(make_programme(tmp_path / "film.mp4"), captions=False, ocr=False)

    def answer(question):
        found = library.ask(question)
        return (found.answer, found.sure) if found.answered else None

    assert answer("What was stolen?") == (SAID[0], True)
    assert answer("What did somebody steal?") == (SAID[0], False)
    assert answer("What temperature should the oven be?") == (SAID[2], False)
    assert answer("Why was the school closed?") is None
    assert answer("What dish is the chef cooking in the kitchen?") is None
