import json

import pytest

from benchmarks.newscast import running_order, xquad
from benchmarks.newscast.build import write_rows
from benchmarks.newscast.judge import judge, tokens_of
from benchmarks.newscast.labelling import HALVES, SOURCES, Labeller
from benchmarks.newscast.score import score_questions, shares
from benchmarks.newscast.voices import as_read
from benchmarks.support.labels import rows_of

HERE, ELSEWHERE = [[99, 104]], [[300, 305]]
KNOWN = set(
    tokens_of("Iceland and Ireland, on Tuesday or Thursday, with Martin Luther at Westmere")
)


def label(*answers, kind="what"):
    return {"kind": kind, "answers": list(answers), "spans": [[100, 110]] if answers else []}


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        ("the Saxon Garden", "saxon garden."),
        ("40", "forty"),
        ("27 years", "twenty-seven years"),
        ("£9,000", "nine thousand pounds"),
        ("2,540", "two thousand five hundred and forty"),
        ("£4.6 million", "4,600,000"),
        ("£2.50", "2.5"),
        ("51.6%", "51,6 percent"),
        ("14 March", "on March 14th"),
        ("12th", "twelfth"),
        ("five to ten years", "5-10 years"),
        ("Ögedei Khan", "Ogedai Kahn"),
        ("Martin Crowe", "Martin Crow"),
        ("Martin Crowe", "Crowe"),
        ("North Star", "Northstar"),
        ("strange smell in their helmets", "a strange smell"),
        ("2008年", "在2008年"),
        ("no", "No, he was not."),
    ],
)
def test_an_accepted_form_is_right_however_it_is_written(form, answer):
    assert judge(label(form), answer, [], KNOWN) == "right"


@pytest.mark.parametrize(
    ("form", "answer"),
    [
        ("1943", "1934"),
        ("3", "3 million"),
        ("58", "580"),
        ("£4.6 million", "£4.5 million"),
        ("14 March", "March"),
        ("January 27, 1967", "January 27"),
        ("Martin Crowe", "Martin Luther"),
        ("Martin Crowe", "Martin"),
        ("Westmere United", "Westmere"),
        ("Iceland", "Ireland"),
        ("Thursday", "Tuesday"),
        ("red", "hundred"),
        ("strange smell in their helmets", "a strange noise"),
        ("strange smell in their helmets", "the"),
        ("no", "There is no telling"),
        ("yes", "no"),
        ("free", ""),
    ],
)
def test_a_near_miss_is_wrong(form, answer):
    assert judge(label(form), answer, HERE, KNOWN) == "wrong"


def test_a_quote_counts_only_if_it_is_brief_and_its_evidence_is_in_the_right_place():
    quote = "I have asked for the ferry to be free until the work is done."
    assert judge(label("free"), quote, HERE) == "right"
    assert judge(label("free"), quote, ELSEWHERE) == "wrong"
    assert judge(label("free"), quote, ELSEWHERE * 3 + HERE) == "wrong"
    assert judge(label("free"), " ".join([quote] * 5), HERE) == "wrong"


def test_a_quote_does_not_save_a_wrong_yes():
    assert judge(label("no", "not insured"), "I was not insured.", HERE) == "right"
    assert judge(label("no", "not insured"), "Yes: I was not insured.", HERE) == "wrong"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [("At 1:36.", "right"), ("0:01:55", "right"), ("1:56", "wrong"), ("in March", "wrong")],
)
def test_a_moment_is_a_time_near_the_span(answer, verdict):
    assert judge(label("1:40", kind="moment"), answer, HERE) == verdict


def test_declining_is_counted_right_only_where_the_footage_has_no_answer():
    results = [
        each
        | {"answer": answer, "sure": sure, "source": "xquad", "language": "en"}
        | {"verdict": judge(each, answer, HERE)}
        for each, answer, sure in [
            (label("free"), "free", True),
            (label("free"), None, False),
            (label(), None, False),
            (label(), "free", True),
        ]
    ]
    figures = shares(results)
    assert figures["right, of answerable"] == [True, False]
    assert figures["declined, of unanswerable"] == [True, False]
    assert figures["right or rightly declined, of all"] == [True, False, True, False]
    assert figures["wrong, of all"] == [False, False, False, True]
    assert figures["right, of sure answers"] == [True, False]


def test_years_and_prices_are_read_as_a_newsreader_says_them():
    assert as_read("£4.6 million in 1971, and $2,000 in the 1990s") == (
        "4.6 million pounds in nineteen seventy-one, and 2,000 dollars in the nineteen nineties"
    )


def test_a_passage_s_question_gets_the_times_of_the_sentence_that_answers_it(tmp_path, monkeypatch):
    context = "Mayor W. Reed spoke[1]. The hall opened in 1902. It is shut."
    answers = [{"text": "1902", "answer_start": context.index("1902")}]
    paragraph = {"context": context, "qas": [{"id": "q", "question": "When?", "answers": answers}]}
    article = {"title": "Hall", "paragraphs": [paragraph]}
    (tmp_path / "xquad.en.json").write_text(json.dumps({"data": [article]}))
    assert xquad.sentences(context)[0] == "Mayor W. Reed spoke."
    said = [{"story": "hall", "number": n, "start": 10 * n, "end": 10 * n + 9} for n in (1, 2, 3)]
    write_rows(tmp_path / "script.jsonl", [row | {"source": "Hall/0"} for row in said])
    write_rows(tmp_path / "outline.jsonl", [{"id": "hall", "start": 9, "end": 40}])
    ours = {"kind": "moment", "question": "At what point?", "at": ["hall 2-3"], "during": "hall"}
    write_rows(tmp_path / "questions.dev.jsonl", [{"kind": "date", "xquad": "q"}, ours])
    monkeypatch.setattr("benchmarks.newscast.labelling.SOURCES", tmp_path)
    theirs, ours = Labeller(tmp_path, tmp_path).questions("dev")
    assert (theirs["question"], theirs["answers"], theirs["spans"]) == (
        "When?",
        ["1902"],
        [[20, 29]],
    )
    assert (ours["spans"], ours["since"], ours["until"]) == ([[20, 39]], 9, 40)


@pytest.mark.parametrize("half", HALVES)
def test_no_label_rests_on_a_story_of_the_other_half(half):
    stories = [story for part in running_order.parts() for story in part.stories]
    rows = rows_of(SOURCES, f"questions.{half}") + rows_of(SOURCES, f"search.{half}")
    named = {place.split()[0] for row in rows for place in row.get("at", [])}
    assert {story.half for story in stories if story.id in named} == {half}


def test_the_scorer_asks_a_library_and_keeps_each_verdict(
    library, home, programme, tmp_path, capsys
):
    library.index(programme, name="newscast")
    asked = label() | {"question": "Who won?", "language": "en", "source": "model-labelled"}
    write_rows(tmp_path / "questions.dev.jsonl", [asked, asked | {"since": 1, "until": 5}])
    score_questions(library, tmp_path, home, "dev", tmp_path / "answers.jsonl")
    results = rows_of(tmp_path, "answers")
    assert [row["unit_seconds"] is None for row in results] == [False, True]
    assert [row["verdict"] for row in results] == [
        "declined" if row["answer"] is None else "wrong" for row in results
    ]
    assert "times a search and a look" in capsys.readouterr().out
