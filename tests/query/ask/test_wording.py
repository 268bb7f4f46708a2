import pytest

from longtake.query.ask.wording.options import letter_in, letter_nearest, letter_quoted, lettered
from longtake.query.ask.wording.question import TimeAnchor, parse_wording
from longtake.query.ask.wording.spoken import CountedPhrase


@pytest.mark.parametrize(
    ("question", "field", "value"),
    [
        ("Why does he leave?", "kind", "causal"),
        ("What does he do after lunch?", "kind", "temporal"),
        ('Who says "why not, after all"?', "kind", "descriptive"),
        ("What is happening NOW?", "about_now", True),
        ("What has happened until now?", "about_now", False),
        ("Which company does she now work for?", "about_now", False),
        ("Where is he currently living?", "about_now", False),
        ("Who is the prime minister at the moment?", "about_now", False),
        ("Now, what colour is the car?", "about_now", False),
        ("What was the now-defunct airline called?", "about_now", False),
        ("What happened at the moment of impact?", "about_now", False),
        ("What is the minister doing now?", "about_now", True),
        ("Where is the president now?", "about_now", True),
        ("Is the door open at the moment?", "about_now", True),
        ("What does the sign say now?", "about_now", True),
        ('Who shouts "go now"?', "about_now", False),
        ("How many times does the bell ring?", "counted", "the bell ring"),
        ("How many candles are on the cake?", "counted", None),
        ("After the bell rings, who comes?", "anchor", TimeAnchor("the bell rings", "after")),
        ("Which animal appears last?", "position", -1),
        ("Who is the second to speak?", "position", 1),
        ("Which scene comes after all the others?", "position", -1),
        ("Order: (1) a goal, and (2) a foul.", "events", {"1": "a goal", "2": "a foul"}),
        ("Sort them. a) rain b) the sun?", "events", {"a": "rain", "b": "the sun"}),
        ("Sort \u2460 rain \u2461 snow", "events", {"1": "rain", "2": "snow"}),
        ("What colour is the old man's top hat?", "things", ["old man", "hat"]),
        ("What happens in this video?", "things", []),
        ("Why does the rabbit leave the meadow?", "things", ["rabbit", "meadow"]),
        ("Why does the grey rabbit sniff the rose?", "things", ["grey rabbit", "rose"]),
        ("What does the old man in the red hat wear?", "things", ["old man", "red hat"]),
        ("Why is the girl leaving the tall building?", "things", ["girl", "tall building"]),
        ("What dish is the chef cooking?", "things", ["dish", "chef"]),
        ("Was steht an der Wand?", "things", []),
        ("How many times is the swan mentioned?", "phrase", CountedPhrase("swan", ("speech",))),
        (
            "How often has he said hello in the video?",
            "phrase",
            CountedPhrase("hello", ("speech",)),
        ),
        ('How many times is "on air" written?', "phrase", CountedPhrase("on air", ("text",))),
        ('How often does "swan" appear?', "phrase", CountedPhrase("swan", ("speech", "text"))),
        ('How often does the man in the "STAFF" shirt appear?', "phrase", None),
        ("What does the sign say?", "signal", "text"),
        ("What colour is the sign?", "signal", None),
        ("What is the first animal shown?", "position", 0),
        ("What is the first food the man eats?", "position", 0),
        ("Which is the last to appear?", "position", -1),
        ("Who comes first in the video?", "position", 0),
        ("Who came first in the race?", "position", None),
        ("Which team finished last?", "position", None),
        ("What is the first prize?", "position", None),
        ("What is the first prize in the raffle?", "position", None),
        ("Who is the First Minister seen here?", "position", None),
        ("Which is the latest model?", "position", None),
        ("What does the first man wear?", "position", None),
        ("What is the first name of the host?", "position", None),
        ("How many frames pass per second?", "position", None),
        ("Which is not the first to appear?", "position", 0),
        ("Which is NOT the first to appear?", "negated", True),
        ("Which of these sequences is incorrect?", "negated", True),
        ("Which of these sequences is incorrect?", "kind", "temporal"),
        ('Who is first to say "I am not the first"?', "negated", False),
        ("What happens from 01:58-1:02:46?", "span", (118, 3767)),
        ("Who is on stage at 2:05?", "span", (125, 126)),
        ("Who arrives at 2:05 pm?", "span", None),
        ("Why does the clock show 2:05?", "span", None),
    ],
)
def test_what_a_question_tells_of_itself(question, field, value):
    assert getattr(parse_wording(question), field) == value


@pytest.mark.parametrize(
    ("quote", "letter"),
    [("Take the red bus.", "A"), ("The red bus or the blue one.", None), ("Take a bus.", None)],
)
def test_a_quote_picks_an_option_only_if_it_has_just_that_one(quote, letter):
    assert letter_quoted(quote, "Which bus?", {"A": "the red bus", "B": "the blue bus"}) == letter


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("b.", "B"),
        ("Answer: (B) a frog", "B"),
        ("A frog.", "B"),
        ("A dog", None),
        ("C", None),
    ],
)
def test_the_option_that_a_reply_picks(reply, letter):
    assert letter_in(reply, {"A": "a fox", "B": "a frog"}) == letter


def test_a_count_picks_the_option_whose_range_holds_it():
    for options, picked in {
        ("0", "1", "more than 1"): "ABCCC",
        ("fewer than two", "2-3", "4+"): "AABBC",
        ("at least 4", "between 2 and 3", "no more than once"): "CCBBA",
    }.items():
        assert "".join(letter_nearest(count, lettered(options)) for count in range(5)) == picked


def test_options_lose_their_letters_only_if_all_have_them():
    assert lettered(["A. one", "(b) two"]) == {"A": "one", "B": "two"}
    assert lettered(["A. Lincoln", "Grant"]) == {"A": "A. Lincoln", "B": "Grant"}
