"""Subtitles within a file: where they land, and which are taken."""

import av
import pytest
from av.stream import Disposition

from longtake.core.subtitles.cues import cues_between
from longtake.core.subtitles.parsing import ass_event_text
from longtake.ingest.subtitles.embedded import Cea608Decoder
from tests.ingest.harness import RecordedFile
from tests.ingest.media import join, make_sound, make_video
from tests.ingest.subtitled import (
    CUES,
    ERASE,
    LOAD,
    LOWER_ROW,
    PAINT,
    RETURN,
    ROLL_UP,
    SHOW,
    UPPER_ROW,
    captioned,
    near,
    pairs,
    stored,
    triplets,
    with_tracks,
)

POP_ON = {
    0: [LOAD, UPPER_ROW, "Two rows", LOWER_ROW, "at once"],
    10: [SHOW],
    20: [LOAD, LOWER_ROW, "Next"],
    30: [SHOW],
    110: [ERASE],
}
POPPED = [(1, 3, "Two rows\nat once"), (3, 11, "Next")]


def cues_of(take, *span):
    return stored(take.archive, "take", *span)


def decoded(*items):
    cues = []
    captions = Cea608Decoder(cues.append)
    for number, pair in enumerate(pairs(*items)):
        captions.read(number / 30, triplets([pair]))
    captions.erase()
    return [cue.text for cue in cues]


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mkv", "subrip"), ("a.mkv", "ass"), ("a.mkv", "webvtt"), ("a.mp4", "mov_text")],
)
def test_a_text_track_comes_out_whole_and_once(tmp_path, video, name, codec):
    track = {"cues": CUES, "language": "fra"}
    take = RecordedFile(with_tracks(tmp_path / name, video, subtitles=[track], codec=codec)).run()
    assert cues_of(take) == near(CUES)
    assert cues_of(take, 8.5, 10) == near(CUES[1:2])
    assert cues_of(take, 2.5, 3.5) == []
    assert {cue.language for cue in cues_between(take.recording, 0, 12)} == {"fr"}
    assert cues_of(take.resumed_after_every_clip()) == near(CUES)


def test_cues_move_with_a_late_start(tmp_path):
    late = make_video(tmp_path / "late.mkv", range(600, 720))
    track = {"cues": [(a + 60, b + 60, text) for a, b, text in [(-5, -4, "Before"), *CUES]]}
    assert cues_of(
        RecordedFile(with_tracks(tmp_path / "a.mkv", late, subtitles=[track])).run()
    ) == near(CUES)


def test_sound_alone_has_subtitles_too(tmp_path):
    sound = make_sound(tmp_path / "a.flac", seconds=12)
    path = with_tracks(tmp_path / "a.mkv", sound, subtitles=[{"cues": CUES}])
    assert cues_of(RecordedFile(path).run()) == near(CUES)


def test_markup_goes_and_a_damaged_cue_costs_only_itself(tmp_path, video):
    cues = [
        (1, 2, "{\\an8\\i1}Tom & {a note}Jerry\\h!"),
        (3, 4, "{\\p1}m 0 0 l 9 9{\\p0}"),
        (5, 6, b"0,0,Default,,0,0,0,,caf\xe9"),
        (7, 8, "\x1b[31mRed, really"),
    ]
    path = with_tracks(tmp_path / "a.mkv", video, subtitles=[{"cues": cues}], codec="ass")
    assert cues_of(RecordedFile(path).run()) == [(1, 2, "Tom & Jerry !"), (7, 8, "Red, really")]


@pytest.mark.parametrize(
    ("tracks", "taken"),
    [
        ([{"language": "fre", "disposition": Disposition.default}, {"language": "deu"}], "1"),
        ([{"language": "fre"}, {}], "1"),
        ([{"language": "fre"}, {"language": "eng", "disposition": Disposition.default}], "1"),
        ([{"language": "ger", "disposition": Disposition.forced}, {"language": "ger"}], "1"),
        ([{"language": "ger", "title": "Signs & Songs"}], None),
    ],
)
def test_the_track_nearest_to_what_is_said_is_taken(tmp_path, tracks, taken):
    base = make_video(tmp_path / "a.mp4", range(10), audio="aac")
    subtitles = [{"cues": [(0, 1, str(n))], **track} for n, track in enumerate(tracks)]
    take = RecordedFile(
        with_tracks(tmp_path / "a.mkv", base, subtitles=subtitles, spoken=["ger"])
    ).run()
    assert [text for *_, text in cues_of(take)] == ([taken] if taken else [])


@pytest.mark.parametrize(
    ("name", "settings"),
    [("a.ts", {}), ("a.mp4", {}), ("a.ts", {"codec": "mpeg2video", "options": {"bf": "2"}})],
)
def test_pop_on_captions_are_read_from_reordered_pictures(tmp_path, name, settings):
    take = RecordedFile(captioned(tmp_path / name, POP_ON, **settings), 2).run()
    assert cues_of(take) == near(POPPED)
    assert cues_of(take, 4, 5) == near(POPPED[1:])


def test_captions_follow_a_reset_and_a_resume(tmp_path):
    part = captioned(tmp_path / "part.ts", POP_ON)
    take = RecordedFile(join(tmp_path / "a.ts", part, part)).run()
    twice = POPPED + [(a + 12, b + 12, text) for a, b, text in POPPED]
    assert cues_of(take) == cues_of(take.resumed_after_every_clip()) == near(twice)


def test_a_caption_that_is_still_showing_is_given_so_far(tmp_path):
    script = {0: [LOAD, LOWER_ROW, "Stays"], 10: [SHOW], 150: [ERASE]}
    take, seen = RecordedFile(captioned(tmp_path / "a.ts", script, range(10, 210)), 2), []
    take.run(stored=lambda clip: seen.append(cues_of(take)))
    ((start, end, text),) = seen[0]
    assert (start, text) == (1, "Stays")
    assert 2 <= end < 15
    assert seen[-1] == [(1, 15, "Stays")]


def test_each_rolled_up_row_comes_out_once(tmp_path):
    rows = ["The first row", "Go!", "Go!", "And one that crosses a clip"]
    script = {10 * n: [ROLL_UP, RETURN, LOWER_ROW, row] for n, row in enumerate(rows)}
    script[34] = script.pop(30)
    cues = cues_of(RecordedFile(captioned(tmp_path / "a.ts", script)).run())
    assert cues == near(zip([0.3, 1.3, 2.3, 3.7], [1.1, 2.1, 3.5, 7.3], rows, strict=True))


def test_other_channels_and_text_pages_are_left_out():
    second, text_page = [(0x1C, 0x25), (0x1C, 0x2D), "Otro"], [(0x14, 0x2A), "A page"]
    items = ["lost", ROLL_UP, RETURN, "On", *second, ROLL_UP, "ly", *text_page, ROLL_UP, " this"]
    assert decoded(*items) == ["Only this"]


def test_a_painted_row_is_kept_when_it_is_painted_over():
    backspace = (0x14, 0x21)
    assert decoded(PAINT, LOWER_ROW, "Olx", backspace, "d", LOWER_ROW, "New") == ["Old", "New"]


def test_letters_are_those_that_ffmpeg_reads():
    accented = [(first, second) for first in (0x12, 0x13) for second in range(0x20, 0x40)]
    letters = [("?", each) for each in accented] + [((0x11, code),) for code in range(0x30, 0x40)]
    compared = 0
    for letter in letters + [(each,) for each in "*\\^_`{|}~"]:
        items = [LOAD, LOWER_ROW, "a", *letter, SHOW]
        ffmpeg = av.CodecContext.create("cc_dec", "r")
        ffmpeg.options = {"real_time": "1"}
        theirs = ass_event_text(ffmpeg.decode(av.Packet(triplets(pairs(*items))))[-1].ass)
        if theirs[-1].isalpha():
            assert decoded(*items) == [theirs]
            compared += 1
    assert compared > 50
