from itertools import groupby

import pytest

from longtake.core.vectors import pack
from tests.indexer.stages.ocr.studio import Studio
from tests.support.fake_text import Text

LOGO = {"left": 0.8, "top": 0.05}
NAMES = ["Maria Okafor", "Tomas Lindqvist", "Wei Zhang", "Priya Nair", "Jo Abbott"]
HEADLINES = ["Storm closes the bridge", "Bank holds rates at 4.25", "Rovers sign a new keeper"]


@pytest.fixture
def studio(bench, tmp_path):
    return Studio(bench, tmp_path)


def test_a_strap_across_two_windows_is_one_block(studio):
    (strap,) = studio.air([Text("Inés Sánchez\n東京 fox keeper", 7, 13)], 14).showings()
    assert (strap.text, strap.start, strap.end) == ("Inés Sánchez\n東京 fox keeper", 7, 13)
    assert 7 <= strap.time <= strap.known_at < 10
    assert strap.vector == pack(studio.models.text.embed(strap.text))
    assert strap.box == pytest.approx((0.05, 0.7, 0.28, 0.85), abs=0.01)


def test_a_plain_programme_has_no_text(studio, programme):
    assert studio.record(programme).showings() == []


def test_a_still_picture_is_read_once_in_a_window(studio):
    assert studio.air([Text("Next steps", 0, 20)]).spans() == [("Next steps", 0, 20)]
    assert studio.models.ocr.calls == ["find", "Next steps"] * 2


@pytest.mark.parametrize("change", [6, 9, 10, 11])
def test_a_strap_that_follows_another_is_its_own_block(studio, change):
    first, second = "Maria Okafor\nHarbour master", "Tomas Lindqvist\nHarbour master"
    studio.air([Text(first, 3, change), Text(second, change, 15)], 16)
    assert studio.spans() == [(first, 3, change), (second, change, 15)]


def test_a_strap_that_comes_back_is_shown_twice(studio):
    studio.air([Text("Maria Okafor", 1, 4), Text("Maria Okafor", 15, 18)])
    assert studio.spans() == [("Maria Okafor", 1, 4), ("Maria Okafor", 15, 18)]


@pytest.mark.parametrize("goal", [5, 9, 10, 11])
def test_a_score_is_read_when_it_changes_and_its_clock_is_left_out(studio, goal):
    board = [
        Text(f"Rovers {1 + (t >= goal)}-0 United 67:{t:02d}", t, t + 1, top=0.05) for t in range(15)
    ]
    before, after = studio.air(board, 15).showings()
    assert (before.text, after.text) == ("Rovers 1-0 United", "Rovers 2-0 United")
    assert (before.start, after.end) == (0, 15)
    assert before.end == after.start == pytest.approx(goal, abs=1)


def test_a_logo_is_one_block_even_across_a_break(studio):
    studio.air([Text("NEWS 24", 0, 6, **LOGO), Text("NEWS 24", 21, 25, **LOGO)], 25)
    assert studio.spans() == [("NEWS 24", 0, 25)]


def test_a_logo_stays_out_of_the_strap_beside_it(studio):
    studio.air([Text("NEWS 24", 0, 10), Text("Maria Okafor", 3, 7, left=0.17)], 10)
    assert studio.spans() == [("NEWS 24", 0, 10), ("Maria Okafor", 3, 7)]


@pytest.mark.parametrize("face", ["18:04:{:02d}", "6:04 PM", "18:04 GMT", "00:18:04:{:02d}"])
def test_a_clock_is_not_kept(studio, face):
    assert studio.air([Text(face.format(t), t, t + 1, **LOGO) for t in range(8)], 8).spans() == []


def test_a_time_in_a_sentence_is_kept(studio):
    studio.air([Text("Polls close at 22:00", 1, 5)], 6)
    assert studio.spans() == [("Polls close at 22:00", 1, 5)]


@pytest.mark.parametrize("speed", [6, 10])
def test_each_of_a_tickers_items_comes_out_once_and_whole(studio, speed):
    ticker = Text(" | ".join(HEADLINES), 0, 30, top=0.9, crawl=speed)
    found = studio.air([ticker], 30).showings()
    assert [(each.text, each.moving) for each in found] == [(text, True) for text in HEADLINES]


def test_a_line_that_crawls_rightwards_is_still_found(studio):
    crawl = " | ".join(HEADLINES * 2)
    lines = [Text(crawl[70 - 9 * t :][:78], t, t + 1, left=0, top=0.9) for t in range(8)]
    found = " ".join(text for text, *_ in studio.air(lines, 8).spans())
    assert all(headline in found for headline in HEADLINES)


def test_the_end_of_a_ticker_that_runs_empty_is_not_kept_again(studio):
    last = [Text(HEADLINES[2][-12:], 20, 22, top=0.9)]
    ticker = Text(" | ".join(HEADLINES), 0, 20, top=0.9, crawl=6.5)
    assert [text for text, *_ in studio.air([ticker, *last], 24).spans()] == HEADLINES


def test_a_tickers_label_stays_out_of_its_items(studio):
    crawl = " " * 60 + " | ".join(HEADLINES)
    lines = [Text(f"LATEST {crawl[8 * t :][:60]:60}.", t, t + 1, top=0.9) for t in range(20)]
    found = studio.air(lines).showings()
    assert [each.text for each in found if each.moving][:2] == HEADLINES[:2]


def test_rolling_credits_come_out_in_order_though_names_recur(studio):
    lines = [line for name in NAMES for line in (f"Voice of {name}", "Wei Zhang", "Jo Abbott")]
    found = studio.air([Text("\n".join(lines), 0, 20, top=1, roll=0.1)]).showings()
    read = [line for each in found for line in each.text.split("\n")]
    # The line that comes in at a window's edge is in both windows.
    assert [line for line, _ in groupby(read)] == lines
    assert all(each.moving for each in found)


def test_a_crowded_window_keeps_what_is_up_longest(studio, monkeypatch):
    monkeypatch.setattr("longtake.indexer.stages.ocr.read.MAX_BLOCKS", 2)
    texts = [Text(name, 0, 2 + 2 * n, top=0.2 * n) for n, name in enumerate(NAMES)]
    assert [text for text, *_ in studio.air(texts, 10).spans()] == NAMES[-2:]
    assert studio.read(0, 10).unread == [(0, 6)]


def test_lines_past_a_window_s_budget_are_unread(studio, monkeypatch):
    monkeypatch.setattr("longtake.indexer.stages.ocr.page_reader._MAX_LENGTH", 1)
    studio.air([Text("Maria Okafor", 0, 3), Text("Tomas Lindqvist", 5, 8)], 10)
    assert studio.read(0, 10).unread == [(5, 8)]


def test_fragments_of_a_watermark_belong_to_it(studio):
    mark = [Text("Review copy 2041", 0, 14), Text("Review", 17, 19), Text("Review copy", 23, 25)]
    assert studio.air(mark, 26).spans() == [("Review copy 2041", 0, 25)]
