"""Which questions go to the frames, and which of the vision model's replies may be given."""

import pytest

from longtake.query.ask.wording.question import parse_wording
from longtake.query.ask.wording.replies import founded_reply
from longtake.query.ask.wording.things import things_in
from longtake.query.ask.wording.visual import description_of, sought_by

QUESTIONS = {
    "sight": [
        "What colour was her coat?",
        "What is he holding?",
        "What animal sits on the branch?",
        "What's on the table?",
        "What does the boy throw?",
        "Where are the children playing?",
        "What is happening now?",
        "What can you see at 1:30?",
        "What is the reporter standing in front of?",
        "What kind of car is in the advert?",
        "Is the door red or green?",
        "Describe the kitchen.",
    ],
    "yes_or_no": ["Is she wearing glasses?", "Is the van white?", "Is the door open now?"],
    "presence": ["Is there a dog in the video?", "Do we ever see a boat?"],
    "moment": [
        "When does the dog first appear?",
        "When do we see the harbour?",
        "When is the map shown?",
        "At what point does the man fall?",
    ],
    "person": ["Who is that?", "Who is the man in the red tie?", "Who is holding the cup?"],
    "number": ["How many people are at the table?"],
    "reasoning": [
        "Why does she leave?",
        "How many times does he jump?",
        "What does he do after the call?",
        "Which animal appears first?",
        "What is not shown in the kitchen?",
    ],
    "fact": [
        "Who won the election?",
        "Who runs the school?",
        "Who is standing for mayor?",
        "How much did the bridge cost?",
        "How many people died?",
        "What did the minister promise?",
        "What is the government planning?",
        "What is the council doing about the floods?",
        "What drives inflation?",
        "What is this story about?",
        "What does the sign say?",
        "What brand is the car that is shown?",
        "What is the dog called?",
        "Which city is shown?",
        "Where is the summit being held?",
        "When does the ferry leave?",
        "When does the train arrive?",
        "What time is shown on the clock?",
        "Is the coach quitting?",
        "Is there a risk of flooding?",
        "\u00bfDe qu\u00e9 color es el autob\u00fas?",
        "Was h\u00e4lt der Mann in der Hand?",
    ],
}


@pytest.mark.parametrize("sought", QUESTIONS)
def test_what_a_question_asks_for(sought):
    found = {each: sought_by(each, parse_wording(each)) for each in QUESTIONS[sought]}
    assert found == dict.fromkeys(found, sought)


def test_the_picture_that_a_question_describes():
    for question, description in {
        "When does the dog first appear?": "the dog",
        "What colour is the collar of the dog?": "the collar of the dog",
        "Is there a boat in the video?": "a boat",
        "What is shown at 1:30?": "",
    }.items():
        assert description_of(question) == description


def test_a_yes_or_no_question_does_not_assume_what_it_asks():
    assert things_in("Is the man wearing a hat?", only_definite=True) == ["man"]
    assert things_in("Is the door open?", only_definite=True) == ["door"]


@pytest.mark.parametrize(
    ("reply", "kept"),
    [
        ("A red bus. It is going to town.", "A red bus."),
        ("Two men shake hands.", "Men shake hands."),
        ("A man in a white shirt is walking, possibly to work.", "A man is walking."),
        ("A man in a white shirt.", "A man in a white shirt."),
        ("A T-shirt and a TV.", "A T-shirt and a TV."),
        ("It is in Paris.", None),
        ("It is in Leeds.", "It is in Leeds."),
        ("A BBC van.", None),
        ("10:00 AM", None),
        ("About $40.", None),
        ("Three.", None),
        ("Two dollars.", None),
        ("Ten years old.", None),
        ("Mr. Smith is here.", None),
        ("Obama is speaking.", None),
        ("He is speaking.", "He is speaking."),
        ("Gate 12.", "Gate 12."),
        ('A sign with "no entry".', None),
        ("A sign that says stop.", None),
        ("The man's hat and the boys' coats.", "The man's hat and the boys' coats."),
    ],
)
def test_a_reply_has_no_name_number_or_quote_that_is_not_known(reply, kept):
    assert founded_reply(reply, "LEEDS, gate 12") == kept
