"""Where programmes, adverts and chapters start."""

import pytest

from longtake.query.outline.material import MaterialReader
from longtake.query.outline.records import Division
from longtake.query.tools.scope import ToolScope
from longtake.query.tools.toolbox import run_tool
from tests.query.outline.channel import CARD, CORNER, STRAP, TICKER, minutes

RAIN = "Rain is coming in from the west of the country tonight."
GOALS = "The home side won the match by three goals to one."
BUY = "Order your new sofa today and we deliver it for nothing."


def spans(parts):
    return [(each.start, each.end) for each in parts]


def test_chapters_start_where_the_footage_changes_and_not_at_every_cut(channel):
    dialogue = [("fox", 5), ("frog", 3)] * 20
    channel.air(*dialogue, *minutes("whale", 7), ("swan", 20), *minutes("canary", 1))
    assert spans(channel.chapters()) == [(0, 160), (160, 580), (580, 600), (600, 660)]
    assert spans(channel.chapters(since=200, until=590)) == [(200, 580), (580, 590)]
    assert spans(channel.chapters(since=200, as_of=590)) == [(200, 590)]


def test_a_new_subject_of_talk_starts_a_chapter_in_mid_shot(channel):
    channel.air(*minutes("host", 3))
    talk = [("weather", RAIN)] * 16 + [("sport", GOALS)] * 20
    channel.index.put([channel.line(5 * number, *said) for number, said in enumerate(talk)])
    (programme,) = channel.outline()
    assert spans(programme.chapters) == [(0, 80.3), (80.3, 180)]


def test_the_pictures_of_a_story_do_not_divide_it(channel):
    for subject, said, *pictures in (
        ("weather", RAIN, "sea", "map"),
        ("sport", GOALS, "pitch", "cup"),
    ):
        channel.air(*[(picture, 20, subject, said) for picture in ("host", *pictures)])
    (programme,) = channel.outline()
    assert spans(programme.chapters) == [(0, 60), (60, 120)]


def test_a_logo_that_stays_holds_a_programme_together(channel):
    channel.air(*minutes("fox", 1), *minutes("frog", 1))
    assert spans(channel.outline()) == [(0, 60), (60, 120)]
    channel.write("WILD", 0, 120, CORNER)
    channel.air(*minutes("whale", 1))
    assert spans(channel.outline()) == [(0, 120), (120, 180)]
    assert len(channel.chapters()) == 3


@pytest.mark.parametrize(
    ("signs", "is_advert"),
    [
        ("offer pitch", True),
        ("offer no-logo", True),
        ("pitch no-logo", True),
        ("pitch black", False),
        ("offer", False),
        ("pitch", False),
        ("no-logo black", False),
        ("offer black", True),
        ("offer pitch ticker", False),
    ],
)
def test_an_advert_needs_several_signs(channel, signs, is_advert):
    edge = ("black" if "black" in signs else "sofa", 5)
    channel.air(*[("host", 30, "weather", RAIN)] * 2, edge)
    channel.air(("sofa", 30, "sales" if "pitch" in signs else "sofas", BUY), edge)
    channel.air(*[("host", 30, "sport", GOALS)] * 2)
    for span in [(0, 60), (100, 160)] if "no-logo" in signs else [(0, 160)]:
        channel.write("NEWS", *span, CORNER)
    if "offer" in signs:
        channel.write("Only £499", 85, 90, STRAP)
    if "ticker" in signs:
        channel.write("Shares fell again today", 0, 160, TICKER, moving=True)
    adverts = [each for each in channel.outline() if each.kind == "advert"]
    # The black may go with either neighbour.
    assert [(each.start in (60, 65), each.end in (95, 100)) for each in adverts] == [
        (True, True)
    ] * is_advert
    assert ("sofa" in channel.summary().digest) != is_advert


def test_a_short_chapter_between_two_adverts_is_one_too(channel):
    channel.air(*[("host", 30, "weather", RAIN)] * 3)
    channel.air(("sofa", 30, "sales", BUY), ("car", 30, "cars", BUY), ("soap", 30, "sales", BUY))
    channel.air(*[("host", 30, "sport", GOALS)] * 3)
    channel.write("Only £499", 110, 115, STRAP)
    channel.write("Call 01632 960 001", 170, 175, STRAP)
    kinds = [(each.kind, each.start, len(each.chapters)) for each in channel.outline()]
    assert kinds == [("programme", 0, 1), ("advert", 90, 3), ("programme", 180, 1)]


def test_the_outline_tool_lists_adverts_and_the_short_chapters_beside_them(channel):
    channel.air(*[("host", 30, "weather", RAIN)] * 3)
    channel.air(("sofa", 30, "sales", BUY), ("car", 30, "cars", GOALS))
    channel.air(*[("host", 30, "sport", GOALS)] * 3)
    channel.write("Only £499", 110, 115, STRAP)
    scope = ToolScope(channel.index, channel.models, [channel.window()])
    rows = run_tool(scope, "outline", {"level": "adverts"}).rows
    assert [(row.kind, row.start, row.end) for row in rows] == [
        ("advert", 90, 120),
        ("chapter", 120, 150),
    ]


def test_a_break_ends_though_the_next_block_took_it_for_no_advert(channel, monkeypatch):
    def divisions_at(_starts, cues, _pitches):
        kind = "programme" if cues.material.start else "advert"
        found = Division(time=570, kind=kind, starts_programme=True), Division(time=600)
        return [Division(time=cues.material.start), *found]

    monkeypatch.setattr("longtake.query.outline.outliner.divisions_at", divisions_at)
    channel.air(*minutes("host", 12))
    kinds = [(each.kind, each.start) for each in channel.outline()]
    assert kinds == [("programme", 0), ("advert", 570), ("programme", 600)]


def test_a_silent_title_card_starts_a_programme_under_the_channels_logo(channel):
    channel.air(
        *[("host", 30, "weather", RAIN)] * 2, ("card", 4), *[("host", 30, "sport", GOALS)] * 2
    )
    channel.write("NEWS", 0, 124, CORNER)
    channel.write("Match of the Day", 60, 64, CARD, height=0.1)
    assert [(each.start, each.title) for each in channel.outline()] == [
        (0, None),
        (60, "Match of the Day"),
    ]


def test_rolling_credits_are_one_chapter_and_give_no_title(channel):
    channel.air(*minutes("fox", 2), ("names", 30), ("more names", 30))
    for at in range(121, 175, 3):
        channel.write(f"Best Boy {at}\nAnn Lee", at, at + 6, CARD, moving=True)
    (film,) = channel.outline()
    assert [(each.start, each.title) for each in film.chapters] == [
        (0, "A fox rests"),
        (120, "Credits"),
    ]
    assert (film.title, film.chapters[1].digest) == (None, [])


def test_footage_that_never_changes_is_divided_each_half_hour(channel):
    channel.air(*minutes("yard", 70))
    (camera,) = channel.outline()
    assert spans(camera.chapters) == [(0, 1800), (1800, 3600), (3600, 4200)]


def test_a_gap_in_the_recording_is_in_no_chapter(channel):
    channel.air(*minutes("yard", 1))
    channel.end = 200
    channel.air(*minutes("yard", 1))
    channel.publish([(0, 60), (200, 260)])
    assert spans(channel.chapters()) == [(0, 60), (200, 260)]


def test_a_vector_stands_for_its_run_wherever_in_that_it_was_taken(channel):
    channel.air(("fox", 8))
    runs = [(0, 4, "fox"), (7, 8, "frog")]
    channel.index.put([channel.point("frame", at, end, None, shown) for at, end, shown in runs])
    looks = MaterialReader(channel.index, channel.window(), channel.models.text).read(0, 8).looks
    assert spans(looks) == [(0, 4), (4, 8)]
