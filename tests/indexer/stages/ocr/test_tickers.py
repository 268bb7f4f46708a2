import pytest

from longtake.indexer.stages.ocr.tickers import item_spans, spliced, with_breaks, with_shared_breaks


def items(*pieces):
    text, _ = spliced(with_shared_breaks([with_breaks(piece) for piece in pieces]))
    return [text[start:end] for start, end in item_spans(text)]


@pytest.mark.parametrize("mark", [" | ", " \u2022 ", " +++ ", " + + + ", " \u25a0 ", "  "])
def test_items_are_parted_at_marks_and_wide_gaps(mark):
    assert items(f"Storm closes bridge{mark}Oil falls 3%") == [
        "Storm closes bridge",
        "Oil falls 3%",
    ]


def test_the_letters_cut_at_a_pieces_ends_are_left_out():
    assert items("Storm closes the northerr", "ɔses the northern bridge") == [
        "Storm closes the northern bridge"
    ]


def test_a_break_that_one_piece_misses_is_kept():
    pieces = "Storm closes the northern bridge | Oil falls", "bridge Oil falls by three percent"
    assert items(*pieces) == ["Storm closes the northern bridge", "Oil falls by three percent"]


@pytest.mark.parametrize("poor", ["vildire varriirig", "Wildfire war"])
def test_a_poor_piece_between_two_good_ones_does_no_harm(poor):
    pieces = "Wildfire warning issued for", poor, "issued for western counties"
    assert items(*pieces) == ["Wildfire warning issued for western counties"]
