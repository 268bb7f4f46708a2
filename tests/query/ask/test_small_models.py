"""The programme: red to 3 s, green to 8, blue to 11.9, red to 14 and yellow to 20."""

import wave

import pytest

from tests.support.answers import spans
from tests.support.fake_speech import voice
from tests.support.fake_text import Text
from tests.support.media.newscast import make_newscast
from tests.support.media.programme import make_programme

COLOURS = ["red", "green", "blue", "yellow"]


def substituted(answer):
    return {step.step for step in answer.trace if step.substituted}


def test_it_answers_from_the_best_frame_and_asks_nothing_twice(indexed, fakes):
    answer = indexed.ask("What is blue?")
    assert (answer.answer, answer.answered, answer.choice) == ("A whale.", True, None)
    assert (spans(answer), answer.examined[0].looked_at) == ([(8, 11.9)], [(8, 11.9)])
    assert answer.coverage[0].searchable == [(0, 20)]
    fakes.models.vlm.calls.clear()
    again = indexed.ask("What is blue?")
    assert (again.evidence, fakes.models.vlm.calls) == (answer.evidence, [])
    assert again.usage.cached == answer.usage.calls > 0


@pytest.mark.parametrize(
    ("strategy", "steps"),
    [
        ("auto", {"intention.map", "intention.reduce", "inspect.local", "answer"}),
        ("mrvideo", {"intention.map", "intention.reduce", "inspect.local", "inspect.global"}),
        ("hicrew", {"plan.order", "tree.score", "captions.frames", "agent.text", "agent.visual"}),
    ],
)
def test_each_strategy_picks_an_option_and_names_what_it_substituted(indexed, strategy, steps):
    answer = indexed.ask("What is green?", options=["A. a fox", "B. a frog"], strategy=strategy)
    assert (answer.choice, answer.answer, spans(answer)[0]) == ("B", "a frog", (3, 8))
    assert substituted(answer) >= steps
    timed = indexed.ask("What is shown at 0:16?", options=["fox", "canary"], strategy=strategy)
    assert (timed.answer, spans(timed)) == ("canary", [(16, 17)])
    cut = indexed.ask("What is green?", options=["fox", "frog"], strategy=strategy, max_calls=1)
    assert (cut.choice, cut.limited) == ("B", True)


def test_a_hit_just_after_a_cut_is_looked_at_once(indexed, tmp_path):
    indexed.index(make_programme(tmp_path / "brisk.mp4", [("red", 3), ("green", 0.5), ("blue", 3)]))
    answer = indexed.ask("What is blue?", streams="brisk")
    assert (answer.answer, spans(answer), answer.usage.cached) == ("A whale.", [(3.5, 6.5)], 0)


def test_a_frames_features_are_kept_for_the_next_question(indexed, fakes, monkeypatch):
    say, found = fakes.models.vlm.generate, []

    def keeping(request):
        found.append(request.features and request.features.get())
        if request.features:
            request.features.put(b"features")
        return say(request)

    monkeypatch.setattr(fakes.models.vlm, "generate", keeping)
    for question, cache, first in [
        ("What is blue?", True, None),
        ("What is the blue one?", True, b"features"),
        ("What is blue?", False, None),
    ]:
        found.clear()
        indexed.ask(question, cache=cache)
        assert found[0] == first


def test_uniform_looks_at_evenly_spaced_frames_whatever_is_asked(indexed):
    answer = indexed.ask("What is green?", strategy="uniform")
    assert answer.examined[0].looked_at == [(0, 20)]
    assert "uniform" in substituted(answer)


def test_the_wording_says_where_to_look(indexed):
    for question, colour in {
        "Which colour comes right after the green?": "blue",
        "Which colour comes right before the blue?": "green",
        "Which colour is shown at 0:16?": "yellow",
        "Which colour is shown from 0:04 to 0:06?": "green",
    }.items():
        options = [each for each in COLOURS[1:] if each not in question]
        assert indexed.ask(question, options=options).choice == "ABC"[options.index(colour)], (
            question
        )
    assert spans(indexed.ask("What happens at 0:09?")) == [(9, 10)]
    assert spans(indexed.ask("What green animal is there at 18:30?")) == [(3, 8)]
    # Of more scenes than it takes, the best are those within the range.
    assert spans(indexed.ask("What red thing is shown from 0:04 to 0:19?", strategy="mrvideo")) == [
        (11.9, 14)
    ]


def test_events_are_ordered_by_where_each_is_found(indexed, tmp_path):
    options = ["yellow", "blue", "green"]
    for place, colour in {"first": "green", "second": "blue", "last": "yellow"}.items():
        answer = indexed.ask(f"Which of these comes {place}?", options=options)
        assert (answer.answer, answer.evidence[0].note) == (colour, colour)
    orders = ["blue, green, yellow", "green, then blue, then yellow", "green > yellow > blue"]
    answer = indexed.ask("In what order are they shown?", options=orders)
    assert (answer.choice, spans(answer)) == ("B", [(3, 8), (8, 11.9), (14, 20)])
    for place in ("first", "last"):
        guess = indexed.ask(f"Which comes {place}?", options=["white", "green"])
        assert (guess.choice, guess.why_not, spans(guess)) == ("B", "needs_able_model", [(3, 8)])
    indexed.index(make_programme(tmp_path / "a.mp4", [("yellow", 2)]))
    answer = indexed.ask("Which comes first?", options=["yellow", "green"])
    assert (answer.answer, {each.stream for each in answer.evidence}) == ("green", {"programme"})


def test_a_negated_question_of_order_gets_only_a_choice(indexed):
    orders = ["green, then blue", "blue, then green"]
    for question, options, wanted in (
        ("Which does not come first?", ["green", "yellow"], "yellow"),
        ("Which isn't the last to appear?", ["yellow", "green"], "green"),
        ("Which does not come first?", ["green", "white"], "white"),
        ("Which is NOT the correct order?", orders, "blue, then green"),
        ("Which of these orders is wrong?", orders, "blue, then green"),
    ):
        guess = indexed.ask(question, options=options)
        assert (guess.answered, guess.choice) == (False, "AB"[options.index(wanted)])


def test_with_nothing_indexed_there_is_no_answer(library):
    answer = library.ask("What is red?")
    assert (answer.answered, answer.evidence, answer.usage.calls) == (False, [], 0)


def test_an_option_is_picked_by_the_words_beside_the_questions(library, tmp_path):
    roll = Text("ADA LOVELACE Director\nBORIS BLANK Composer\nCARL ORFF Editor", 1, 7, top=0.2)
    said = [(10, "the swan swims near the hill.")]
    library.index(make_newscast(tmp_path / "a.mkv", [("red", 8), ("green", 8)], said, [roll]))
    names = ["Ada Lovelace", "Boris Blank", "Carl Orff"]
    for role, name in zip(["director", "composer", "editor"], names, strict=True):
        assert library.ask(f"Who is the {role}?", options=names).answer == name
    assert library.ask("Where does the swan swim?", options=["a river", "a hill"]).choice == "B"
    for question in ("What is said at 0:11?", "What is being said now?"):
        assert library.ask(question).answer == said[0][1]
        assert library.ask(question, options=["a frog", "the swan swims"]).choice == "B"
    assert library.ask("What is written at 0:03?").answer.startswith("ADA LOVELACE")
    for question in ("How many times is swan said?", 'How often is "Carl Orff" written?'):
        assert library.ask(question).answer == "1"
    for question in ("How many times is red said?", "How often is swan said before 0:05?"):
        assert library.ask(question).why_not == "not_in_footage"
    assert library.ask("How often is swan said?", without=["speech"]).why_not == "not_all_read"


def test_sound_with_no_picture_is_answered_from_its_words(library, tmp_path):
    with wave.open(str(tmp_path / "radio.wav"), "w") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((voice([(2, "the swan swims near the hill.")], 8) * 32767).astype("<i2"))
    library.index(tmp_path / "radio.wav")
    answer = library.ask("Where does the swan swim?")
    assert (answer.answer, answer.usage.frames) == ("near the hill", 0)
    assert library.ask("Where does the swan swim?", options=["a river", "a hill"]).choice == "B"
    unheard = library.ask("Where is the fox?", options=["here", "there"], without=["speech"])
    assert (unheard.choice, unheard.why_not) == ("A", "not_all_read")
