"""Questions that speech answers, with the real text model, re-ranker and reader over subtitles."""

from dataclasses import replace

import pytest

from tests.support.media.programme import make_programme

pytestmark = pytest.mark.real_models

SAID = [
    "Thieves took the crown jewels from the museum last night.",
    "The harbour bridge was closed because of the storm.",
    "Preheat the oven to 180 degrees.",
]


def test_a_sentence_answers_in_other_words_and_not_about_other_things(
    models, fakes, library, tmp_path
):
    fakes.models = replace(
        fakes.models, text=models.text, reranker=models.reranker, reader=models.reader
    )
    cues = (
        f"00:00:{12 * n:02},000 --> 00:00:{12 * n + 2:02},000\n{e}\n" for n, e in enumerate(SAID)
    )
    (tmp_path / "film.srt").write_text("\n".join(cues))
    library.index(make_programme(tmp_path / "film.mp4", [("red", 28)]), captions=False, ocr=False)

    def answer(question, **options):
        found = library.ask(question, **options)
        return found.answer if found.answered else None

    assert answer("How hot should the oven be?") == "180 degrees"
    assert answer("Warum wurde die Brücke geschlossen?") == SAID[1]
    assert answer("What was stolen from the museum?", options=["a painting", "jewels"]) == "jewels"
    assert answer("When is the oven mentioned?") == "At 0:24"
    assert answer("Why was the school closed?") is None
    assert answer("How much are the crown jewels worth?") is None


def test_the_reranker_ranks_across_languages_and_scores_alike_in_any_batch(models):
    scores = models.reranker.score("Почему закрыли мост?", SAID)
    assert scores.index(max(scores)) == 1
    alone = [models.reranker.score("Почему закрыли мост?", [line])[0] for line in SAID]
    assert scores == pytest.approx(alone, abs=0.01)
