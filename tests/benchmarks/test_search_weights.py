"""The script that fits search's weights, on a few lines and with fake models."""

import json

import numpy as np
import pytest

from benchmarks.search import dialogue, fit
from longtake.app import Library
from longtake.query.search.speech import SpeechWeights, fitted_weights

SCRIPT = """\
= scene
A fox stole the pie.
It was hungry.
?? the fox is a thief
A whale is late.
? a delayed whale
! a canary sings
"""


@pytest.fixture
def short_script(monkeypatch, tmp_path):
    (path := tmp_path / "dialogue.txt").write_text(SCRIPT)
    monkeypatch.setattr(dialogue, "SCRIPT", path)
    (shown := tmp_path / "shown.txt").write_text("a fox in the snow\nblue sea\n")
    monkeypatch.setattr(fit, "SHOWN", shown)


def test_a_query_is_labelled_with_the_lines_above_it(short_script):
    (first, second, third), rows = dialogue.read_script()
    assert [(row["kind"], row["spans"]) for row in rows] == [
        ("speech", [[first[0], second[1]]]),
        ("speech", [[third[0], third[1]]]),
        ("absent", []),
    ]


def test_the_fit_gives_the_odds_of_being_right():
    features = np.zeros((2, len(fit._COLUMNS)))
    features[0, 0] = 1
    outcomes = [[True, False]] * 3 + [[False, True]]
    choices = [fit.Choice(features, np.zeros(2), np.array(right)) for right in outcomes]
    assert fit.fit_ranking(choices)[0] == pytest.approx(np.log(3), abs=1e-3)


def test_it_writes_weights_that_search_reads_and_leaves_the_library_as_it_was(
    indexed, home, short_script, monkeypatch, tmp_path, capsys
):
    indexed.close()
    labels = tmp_path / "search.jsonl"
    labels.write_text(json.dumps({"query": "green", "kind": "visual", "spans": [[3, 8]]}))
    monkeypatch.setattr(fit, "WEIGHTS", written := tmp_path / "weights.json")
    monkeypatch.setattr("sys.argv", ["fit", str(home), str(labels)])
    fit.main()
    weights = SpeechWeights.model_validate_json(written.read_bytes())
    assert weights.english.keys() == fitted_weights().english.keys()
    assert weights.multilingual.keys() == fitted_weights().multilingual.keys()
    assert weights.checked.keys() == fitted_weights().checked.keys()
    assert "dialogue beside programme" in capsys.readouterr().out
    with Library(home) as library:
        assert [stream.name for stream in library.streams().streams] == ["programme"]
