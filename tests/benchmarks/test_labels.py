import json

from benchmarks import broadcast, questions
from longtake.app import Library
from longtake.app.evaluation.run import is_located
from longtake.query.schemas.ask import Evidence


def test_evidence_locates_only_if_it_is_early_and_short():
    def at(start, end):
        return Evidence(stream="a", start=start, end=end, time=start, wall_clock=None, note="")

    assert is_located([at(0, 1), at(9, 11)], [[10, 12]])
    assert not is_located([at(0, 31)], [[10, 12]])
    assert not is_located([at(0, 1)] * 3 + [at(9, 11)], [[10, 12]])


def test_a_folder_is_scored_by_the_rules(fakes, programme, tmp_path, capsys):
    question = {
        "question": "What is blue?",
        "answer_text": "whale",
        "options": ["A. fox", "B. whale"],
        "qa_type": "Local",
    }
    files = {
        "search": [
            {"query": "green", "kind": "visual", "spans": [[3, 8]]},
            {"query": "green", "kind": "text", "spans": [[14, 20]]},
            {"query": "purple", "kind": "absent", "spans": []},
        ],
        "questions": [
            question | {"answer": "B", "meta": {"spans": [[8, 11]]}},
            question | {"answer": "A", "meta": {"spans": [[0, 3]]}},
        ],
        "shots": [{"kind": "checked", "spans": [[0, 13]]}]
        + [{"kind": "cut", "time": time} for time in (3.2, 8.5, 11.9)],
        "characters": [{"time": time, "character": "fox"} for time in (1, 5, 12)],
    }
    (tmp_path / "broadcast.mp4").write_bytes(programme.read_bytes())
    for name, rows in files.items():
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    rows = []
    with Library(tmp_path / "library") as library:
        broadcast.run(library, tmp_path)
        questions.run(
            library, tmp_path, tmp_path / "library", ["auto", "mrvideo", "hicrew"], rows.append
        )
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    search = lines[lines.index("Search") : lines.index("Weak hits")]
    assert {"R@1, all (2) 0.5", "R@1, text (1) 0", "R@5, text (1) 1"} <= set(search)
    assert {"cuts, F1 0.67", "characters, precision 1", "characters, recall 0.33"} <= set(lines)
    for strategy in ("auto", "mrvideo", "hicrew"):
        located, right = lines[lines.index(f"Questions with options, by {strategy}") + 1 :][:2]
        assert right == "right 1 of 2 0.50 (0.09 to 0.91)"
        assert located.startswith("located ")
    by_auto = lines.index("Questions with options, by auto")
    assert lines[by_auto + 1] == "located 1 of 2 0.50 (0.09 to 0.91)"
