import pytest
from scipy.stats import binomtest

from longtake.app.evaluation.grading import matches
from longtake.app.evaluation.report import wilson
from longtake.app.evaluation.run import is_located
from longtake.query.schemas.ask import Evidence


@pytest.mark.parametrize(
    ("answer", "target", "is_right"),
    [
        ("It is a WHALE.", "The whale", True),
        ("cafe", "Café", True),
        ("Three times", "3", True),
        ("1000", "1,000", True),
        ("no", "No.", True),
        ("A", "A", True),
        ("A whaler", "whale", False),
        ("Not a whale", "whale", False),
        ("A whale or a swan", "whale", False),
        ("A fox, a whale", "whale", False),
        ("A red fox", "red fox", True),
        ("3.5", "3", False),
        ("-3", "3", False),
        ("3, then 4", "3", False),
        ("at least 3", "3", False),
        ("There are More than three people", "3", False),
        ("3 people, at most.", "3", False),
        ("up to $3", "3", False),
        ("3+", "3", False),
        ("<3", ">3", False),
        ("3", "at least 3", False),
        ("At least three of them", "at least 3", True),
        ("3 birds over the sea", "3", True),
        ("Moreover 3", "3", True),
        ("A whale, at least 3 m long", "whale", True),
        ("", "?", False),
    ],
)
def test_normalised_matching(answer, target, is_right):
    assert matches(answer, target, ["A. fox", f"B. {target}"]) is is_right


def test_the_right_option_is_no_rival_to_its_short_form():
    assert matches("a red car", "red", ["a blue car", "a red car"])
    assert not matches("dark red", "red", ["red", "dark red"])


@pytest.mark.parametrize(("correct", "questions"), [(0, 1), (7, 7), (31, 48), (526, 1289)])
def test_intervals_agree_with_scipy(correct, questions):
    expected = binomtest(correct, questions).proportion_ci(method="wilson")
    assert wilson(correct, questions) == pytest.approx(tuple(expected), abs=1e-6)


def test_only_the_first_three_short_pieces_of_evidence_locate():
    def located(*pieces):
        shared = {"stream": "s", "wall_clock": None, "note": ""}
        evidence = [Evidence(start=a, end=b, time=a, **shared) for a, b in pieces]
        return is_located(evidence, [(100, 110)])

    assert located((0, 5), (0, 5), (75, 105))
    assert not located((0, 5), (0, 5), (0, 5), (75, 105))
    assert not located((74, 105))
    assert not located((90, 100))
