"""A title is a heading that was surely read, words that were said, or a caption's subject."""

import pytest

from longtake.query.outline.digests import subject_of
from tests.query.outline.channel import CARD, CORNER, STRAP, TICKER

SAID = "Rain is coming from the west tonight"


@pytest.fixture
def story(channel):
    channel.air(*[("host", 10, "weather", f"{SAID}.")] * 6)
    return channel


def title(channel):
    (chapter,) = channel.chapters()
    return chapter.title


@pytest.mark.parametrize(
    ("text", "place", "about", "expected"),
    [
        ("The Weather\nat Ten", CARD, "a programme", "The Weather at Ten"),
        ("STORMS ON THE WAY", STRAP, "capitals", "STORMS ON THE WAY"),
        ("Unwetter über Köln", STRAP, "weather", "Unwetter über Köln"),
        ("台風が接近", STRAP, "weather", "台風が接近"),
        ("Send us your pictures", STRAP, "viewers", SAID),
        ("Ann Lee\nForecaster", STRAP, "weather", SAID),
        ("13 34", CARD, "weather", SAID),
        ("Monday 13:34", CARD, "weather", SAID),
        ("www.weather.example", CARD, "weather", SAID),
        ("Directed by Ann Lee", CARD, "a film", SAID),
        ("WEATHER", CORNER, "weather", SAID),
    ],
)
def test_only_a_title_card_or_a_headline_names_a_chapter(story, text, place, about, expected):
    story.write(text, 1, 8, place, about)
    assert title(story) == expected


def test_a_ticker_a_watermark_and_a_misreading_name_nothing(story):
    story.write("Floods in the north", 0, 20, TICKER, "weather", moving=True)
    for start, reading in ((0, "STOCK FOOTAGE"), (20, "ST0CK FOOTAGE"), (40, "STOCK FOO")):
        story.write(reading, start, start + 19, CARD)
    story.write("Stonns on the way", 2, 9, STRAP, "weather", really="Storms on the way")
    assert title(story) == SAID


def test_cards_that_differ_by_one_figure_each_name_their_own_chapter(channel):
    for number, subject in enumerate(("fox", "whale"), 1):
        channel.air((subject, 30))
        channel.write(f"Lesson number {number}", channel.end - 30, channel.end - 25, CARD)
    assert [each.title for each in channel.chapters()] == ["Lesson number 1", "Lesson number 2"]


def test_a_heading_whose_keyframe_is_damaged_is_not_used(story):
    story.write("The Weather", 1, 8, CARD)
    (keyframe,) = story.folder.glob("archive/streams/*/keyframes/*/*.jpg")
    keyframe.write_bytes(keyframe.read_bytes()[:200])
    assert title(story) == SAID


def test_a_label_above_many_headlines_is_left_out(channel):
    headlines = ["Storms on the way", "Ferry is sold", "City wins the cup"]
    for headline in headlines:
        channel.air(("host", 30, headline, "This is what we know of that story so far."))
        channel.write(f"BREAKING NEWS\n{headline}", channel.end - 28, channel.end, STRAP, headline)
    assert [chapter.title for chapter in channel.chapters()] == headlines


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (
            [
                "Good evening, and welcome.",
                "The harbour bridge will close for repairs this spring, after engineers found "
                "cracks in two of the towers that hold up its cables.",
                "They say that the harbour bridge is safe until then.",
            ],
            "The harbour bridge will close for repairs this spring",
        ),
        (
            [
                "Nach einem langen und heftigen Streit im Stadtrat, der bis tief in die Nacht "
                "dauerte, soll die alte Brücke am Hafen nun doch abgerissen werden.",
                "Der Neubau kostet vierzig Millionen Euro.",
            ],
            "Der Neubau kostet vierzig Millionen Euro",
        ),
        (
            [
                "The strike has closed schools in Leeds, the north of York, and many of the "
                "villages that lie between them, unions said in a statement this morning.",
                "Teachers want smaller classes in those schools.",
            ],
            "Teachers want smaller classes in those schools",
        ),
        (
            [
                "Our guest sailed around the world, alone in a tub, and she has come back to "
                "tell us what that was like and whether she would do it again."
            ],
            "Our guest sailed around the world, alone in a tub",
        ),
        (
            ["The council paid 415 workers 60 pounds.", "The council paid its workers very late."],
            "The council paid its workers very late",
        ),
        (["Is the mayor to blame for all this, or is it the weather?"], None),
        (["台風は今夜、九州に上陸する見込みです。"], "台風は今夜、九州に上陸する見込みです"),
    ],
)
def test_a_spoken_title_is_a_sentence_or_a_clause_that_stands_alone(channel, said, expected):
    channel.air(("host", 5 * len(said)))
    channel.index.put([channel.line(5 * n, "news", text) for n, text in enumerate(said)])
    assert title(channel) == (expected or said[0])


def test_a_name_that_recurs_is_the_title_if_no_sentence_will_do(channel):
    channel.air(("host", 10))
    rest = "would have to wait for as long as it took " * 3
    lines = {"ferries": "And so those in Port Ellery", "fares": "But all of Port Ellery and Arden"}
    channel.index.put(
        [channel.line(5 * n, s, f"{text} {rest}.") for n, (s, text) in enumerate(lines.items())]
    )
    assert title(channel) == "Port Ellery"


@pytest.mark.parametrize(
    ("start", "end", "text", "expected"),
    [
        (2, 58, "A BIT OF A BLOW", "A BIT OF A BLOW"),
        (2, 20, "A BIT OF A BLOW", SAID),
        (2, 178, "THE LATE NEWS HOUR", SAID),
        (2, 58, "Mary Ann Lee", SAID),
        (2, 58, "LIVE PICTURES", SAID),
    ],
)
def test_a_strap_that_comes_and_goes_with_a_story_names_it(story, start, end, text, expected):
    story.air(("black", 4), *[("pitch", 29, "football", "The home side won the match again.")] * 4)
    story.write(text, start, end, STRAP, "a pun")
    assert story.chapters()[0].title == expected


def test_a_card_in_the_middle_of_talk_does_not_name_it(story):
    story.write("You will need", 31, 38, CARD, "a list")
    assert title(story) == SAID


def test_with_no_words_only_what_captions_agree_on_is_said(channel):
    channel.air(*[("yard", 10)] * 5)
    briefs = [
        "A white van is parked beside a red gate.",
        "A van with a ladder on its roof.",
        "A dragon is asleep.",
        'A sign that reads "EXIT".',
        "A small white van, seen from above.",
    ]
    channel.index.put([channel.caption(10 * n, 10 * n + 10, b) for n, b in enumerate(briefs)])
    (chapter,) = channel.chapters()
    assert (chapter.title, chapter.heading.start) == ("A van", 10)


@pytest.mark.parametrize(
    ("seconds", "said"),
    [
        (30, ["I don't think so."]),
        (30, ["What has brought you all the way out here?"]),
        (30, ["Over there, you see, and over here, the hat stands are waiting."]),
        (15, ["Is he in?", "Yes, he is.", "Somebody has borrowed his golden slippers again."]),
    ],
)
def test_a_caption_names_a_chapter_of_chat_or_stray_dialogue(channel, seconds, said):
    channel.air(("fox", seconds))
    channel.index.put([channel.line(5 * n, "doubt", text) for n, text in enumerate(said)])
    assert title(channel) == "A fox rests"


def test_captions_that_all_differ_leave_a_chapter_untitled(channel):
    channel.air(*[("yard", 10)] * 5)
    briefs = ["A van.", "A gate.", "A dragon.", "A shed.", "A pond."]
    channel.index.put([channel.caption(10 * n, 10 * n + 10, b) for n, b in enumerate(briefs)])
    (chapter,) = channel.chapters()
    assert (chapter.title, chapter.heading, chapter.digest) == ("Untitled", None, [])


@pytest.mark.parametrize(
    ("caption", "subject"),
    [
        ("The image shows a dark, narrow street with a cat.", "A dark, narrow street"),
        ("A close-up of a parrot perched on a rail.", "A parrot"),
        ("A tall building in the rain.", "A tall building"),
        ("A man (Prof. Lee, in red) wearing a hat.", "A man (Prof. Lee, in red)"),
        ("A stuffed owl on a shelf.", "An owl"),
        ("An abandoned house.", "A house"),
        ("A view of a brightly painted boat.", "A boat"),
        ("A hot dog on a plate.", "A hot dog"),
        ("A speed camera by a road.", "A speed camera"),
        ("Alfred Lee is at a desk.", "Alfred Lee"),
        ("Dr. Lee is at a desk.", "Dr. Lee"),
    ],
)
def test_a_caption_is_cut_after_its_subject(caption, subject):
    assert subject_of(caption) == subject
