"""The form of answer that a question wants, and the footage's words that are given for it."""

import pytest

from longtake.query.ask.context.findings import FootageLine
from longtake.query.ask.local.words.passages import Passage
from longtake.query.ask.local.words.spans import span_of
from longtake.query.ask.wording.asked import (
    as_direct,
    asks_for_all_speech,
    asks_for_an_overview,
    parse_asked,
)

QUOTE = "the whole sentence"


@pytest.mark.parametrize(
    ("reply", "said", "given"),
    [
        ("15 million", "It cost 1.5 million.", None),
        ("500", "About 1,500 came.", None),
        ("5", "It rose by 2.5 today.", None),
        ("3", "They won 3-1.", None),
        ("3-1", "They won 3-1.", "3-1"),
        (".5 percent", "It rose .5 percent.", ".5 percent"),
        ("$5", "It stands at -$5.", "-$5"),
        ("5 degrees", "It will be minus 5 degrees.", "minus 5 degrees"),
        ("200", "More than 200 were hurt.", "More than 200"),
        ("200", "They uncover 200 a year.", "200"),
        ("40", "Das kostet 40 \u20ac.", "40 \u20ac"),
        ("Sanchez", "\u201cAsk S\u00e1nchez,\u201d he said.", "S\u00e1nchez"),
        ("guilty", "He was found not guilty.", QUOTE),
        ("Paris", "She isn't in Paris.", QUOTE),
        ("40 million pounds", "It cost 40 million|pounds in all.", QUOTE),
        ("", "Nothing.", None),
    ],
)
def test_a_span_never_changes_what_was_said(reply, said, given):
    lines = tuple(
        FootageLine(None, at, at + 1, at, signal="speech", text=text)
        for at, text in enumerate(said.split("|"))
    )
    span = span_of(reply, Passage(lines, lines[0], 0, 0, 0))
    assert (span and (span.text if span.stands_alone else QUOTE)) == given


@pytest.mark.parametrize(
    ("question", "form", "query"),
    [
        ("Can you name the winner?", "span", "name the winner?"),
        ("Did they say when the bridge opens?", "span", "when the bridge opens?"),
        ("Did they say that it opens?", "yes_or_no", None),
        ("Is it red or blue?", "span", None),
        ("When will the court hear the case?", "span", None),
        ("When was the law discussed in parliament?", "span", None),
        ("When did she first hear of the fire?", "span", None),
        ("When do they discuss the budget?", "moment", "the budget"),
        ("When was the fire mentioned?", "moment", "the fire"),
        ("When is the item about rents?", "moment", "rents"),
        ("What did the judge say about bail?", "quote", "bail"),
        ("What did he say on Monday?", "quote", None),
        ("What does she think of him?", "span", None),
        ("Who said that rents would fall?", "span", "rents would fall"),
        ("Who claimed the title?", "span", None),
    ],
)
def test_the_form_of_answer_and_what_is_searched_for(question, form, query):
    asked = parse_asked(direct := as_direct(question), direct)
    assert (asked.form, asked.query) == (form, query or question)


@pytest.mark.parametrize(
    ("question", "is_about_all"),
    [
        ("Could you tell me what this is about?", True),
        ("Can you summarize this?", True),
        ("What are the headlines?", True),
        ("What is this advert for?", True),
        ("What is discussed from 1:00 to 2:30?", True),
        ("Worum geht es in diesem Video?", True),
        ("What is said?", True),
        ("Worum geht es im Streit?", False),
        ("What is the argument about?", False),
        ("What is discussed at 3 pm?", False),
        ("What did he say at 10 Downing Street?", False),
    ],
)
def test_only_a_question_with_no_subject_is_about_all_of_a_range(question, is_about_all):
    direct = as_direct(question)
    assert (asks_for_an_overview(direct) or asks_for_all_speech(direct)) == is_about_all
