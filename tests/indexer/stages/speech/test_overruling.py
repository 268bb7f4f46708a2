"""Which of a model's words a correction replaces, when the model is not the one corrected."""

import pytest

from longtake.core.schema.speech import Correction, CorrectionEntry, Line, Word
from longtake.indexer.stages.speech.corrections import uncorrected_parts

ORIGIN = {"source": "model", "language": None, "known_at": 30}


def timed(start, text):
    words = enumerate(text.split())
    return [Word(start + 0.4 * at, start + 0.4 * at + 0.4, f" {word}") for at, word in words]


@pytest.mark.parametrize(
    ("start", "text", "left"),
    [
        (10, "the fax jumps high", []),
        (9.6, "the fax jumps high", []),
        (10.4, "the fax jumps high", []),
        (9.2, "and then the fax jumps high over it", ["and then", "over it"]),
        (9.2, "it was so", ["it was so"]),
        (10.2, "el zorro salta", ["el zorro salta"]),
    ],
)
def test_it_replaces_its_own_sentence_and_no_other(start, text, left):
    entry = CorrectionEntry(start=10, end=11.6, line="c1", file="a", writer="a")
    made = Correction(
        words=timed(10, "the fox jumps high"),
        heard=timed(10, "the box jumps high"),
        was="",
        beside=["el zorro salta"],
        vectors={},
        **ORIGIN,
    )
    line = Line(words=timed(start, text), vector=b"", **ORIGIN)
    assert [part.text for part in uncorrected_parts(line, [(entry, made)])] == left
