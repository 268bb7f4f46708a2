"""Whatever is wrong with its subtitles, what a video says is found once, at its time."""

import pytest

from longtake.app import Library
from tests.ingest.subtitled import srt, vtt, with_tracks
from tests.support.fake_speech import make_talk
from tests.support.media.programme import make_programme
from tests.support.said import notes_of, speech_in, times_of

LIGHT = {"captions": False, "ocr": False}
FOX, MOON = "the quick brown fox jumps.", "purple elephants dance tonight."
WRITTEN = "The quick, brown Fox jumps!"
ROWS = ["today we are baking", "a lemon cake with", "three eggs and honey"]
SCROLLING = [
    cue
    for n, row in enumerate(ROWS)
    for cue in (
        (1 + 2 * n, 2.99 + 2 * n, f"{ROWS[n - 1] if n else ' '}\n{row}"),
        (2.99 + 2 * n, 3 + 2 * n, f"{row}\n "),
    )
]


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    said = [(2, FOX), (12, MOON)]
    return make_talk(tmp_path_factory.mktemp("talk") / "talk.mp4", said, [("red", 30)])


@pytest.fixture
def talk(spoken, tmp_path):
    (path := tmp_path / "talk.mp4").write_bytes(spoken.read_bytes())
    return path


@pytest.fixture
def silent(tmp_path):
    return make_programme(tmp_path / "talk.mp4", [("red", 8)])


def beside(library, video, content, name="talk.srt"):
    video.with_name(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return library.index(video, **LIGHT)


def inside(library, video, cues, codec="subrip", suffix=".mkv"):
    (folder := video.parent / "joined").mkdir()
    path = with_tracks(folder / f"talk{suffix}", video, subtitles=[{"cues": cues}], codec=codec)
    return library.index(path, **LIGHT)


def test_speech_that_subtitles_leave_out_is_heard(library, talk):
    beside(library, talk, srt([(2, 4, WRITTEN)]))
    assert speech_in(library) == f"{WRITTEN} {MOON}"


def test_a_translation_and_the_speech_are_both_found(library, talk):
    beside(library, talk, srt([(2, 4, "Le renard brun saute.")]), "talk.fr.srt")
    assert [times_of(library, text) for text in (FOX, "le renard", MOON)] == [[2], [2], [12]]


def test_subtitles_that_are_out_of_step_are_found_once_where_they_are_said(library, talk):
    info = beside(library, talk, srt([(17, 19, WRITTEN), (27, 29, MOON)]))
    assert speech_in(library) == f"{WRITTEN} {MOON}"
    assert [times_of(library, text) for text in (FOX, MOON)] == [[2], [12]]
    assert "out of step" in notes_of(info)[0]


def test_a_subtitle_that_comes_a_window_early_gives_way_to_its_speech(library, tmp_path):
    late = make_talk(tmp_path / "talk.mp4", [(26, FOX)], [("red", 30)])
    beside(library, late, srt([(15, 17, WRITTEN)]))
    assert (speech_in(library), times_of(library, FOX)) == (WRITTEN, [26])


@pytest.mark.parametrize("is_marked", [True, False], ids=["ass", "as srt"])
def test_signs_and_karaoke_are_not_speech(library, talk, is_marked):
    def event(start, end, style, tags, text, effect=""):
        marked = f"0,0,{style},,0,0,0,{effect},{tags}{text}".encode()
        return start, end, marked if is_marked else text

    cues = [event(2, 4, "Default", r"{\pos(9,9)}", WRITTEN)]
    cues += [event(2, 3, "Sign", r"{\p1}", "m 0 0 l 90 0 90 30 0 30")]
    cues += [
        event(2 + n / 25, 2.04 + n / 25, "Default", rf"{{\pos({n},9)}}", "Bakery")
        for n in range(25)
    ]
    for n, part in enumerate(["sum", "mer", "is", "o", "ver"]):
        times = (7, 7.5 + n / 2), (7.5 + n / 2, 11)
        cues += [event(*each, "Song", r"{\an5}", part, "fx") for each in times]
    info = inside(library, talk, cues, "ass" if is_marked else "subrip")
    assert speech_in(library) == f"{WRITTEN} {MOON}"
    assert "not speech" in notes_of(info)[0]


@pytest.mark.parametrize("where", [beside, inside])
@pytest.mark.parametrize(
    "reading",
    [
        "FrameCnt: {n}, DiffTime: 33ms\n[iso: 100] [latitude: 51.{n}] [rel_alt: 1.3]",
        "F/2.8, SS 320, ISO 100, EV 0, D 2{n}.26m, H 6.00m",
        "Speed {n} km/h",
    ],
    ids=range(3),
)
def test_a_cameras_readings_are_not_speech(library, talk, where, reading):
    cues = [(n, n + 1, reading.format(n=n)) for n in range(30)]
    where(library, talk, srt(cues) if where is beside else cues)
    assert speech_in(library) == f"{FOX} {MOON}"


@pytest.mark.parametrize("codec", ["webvtt", "subrip", "ass"])
def test_scrolling_captions_in_a_track_give_each_row_once(library, silent, codec):
    inside(library, silent, SCROLLING, codec)
    assert speech_in(library) == " ".join(ROWS)
    assert len(times_of(library, "lemon cake")) == 1


@pytest.mark.parametrize("codec", [None, "subrip", "webvtt", "ass", "mov_text"])
def test_words_in_angle_brackets_stay(library, silent, codec):
    cues = [(1, 3, "So <i>if</i> a<b and c>d, return a List<String>.")]
    if codec:
        inside(library, silent, cues, codec, ".mp4" if codec == "mov_text" else ".mkv")
    else:
        beside(library, silent, srt(cues))
    assert speech_in(library) == "So if a<b and c>d, return a List<String>."


def test_a_file_in_a_code_page_is_read(library, silent):
    greek = "Το τρένο για το Λονδίνο φεύγει στις επτά το πρωί."  # noqa: RUF001
    beside(library, silent, srt([(1, 4, greek)]).encode("cp1253"), "talk.el.srt")
    assert speech_in(library) == greek


@pytest.mark.parametrize("is_sent", [False, True], ids=["by path", "uploaded"])
@pytest.mark.parametrize(
    ("content", "speech", "note"),
    [
        (vtt([(1, 2, "One."), (4, 3, "Two."), (5, 6, "Three.")]), "One. Three.", "at line 6"),
        ("<html>Not found</html>", "", "holds no SRT or WebVTT cue"),
    ],
    ids=["a bad cue", "no cue"],
)
def test_a_flawed_file_leaves_a_note(library, home, silent, is_sent, content, speech, note):
    library.close()
    with Library(home, token="shared") as service:
        service.streams()
        with Library((home / "address").read_text().strip(), token="shared") as client:
            info = beside(client if is_sent else service, silent, content, "talk.vtt")
        assert (info.state, speech_in(service)) == ("done", speech)
        assert note in notes_of(info)[0]


def test_a_folder_keeps_the_video_whose_subtitles_are_flawed(longtake, silent):
    silent.with_suffix(".srt").write_text(srt([(1, 2, "One."), (4, 3, "Two.")]))
    assert longtake("index", silent.parent, "--no-captions", "--no-ocr")[0] == 0
    assert "ends before it starts" in " ".join(longtake("streams")[1].split())


def test_a_damaged_cue_and_a_track_in_another_language_are_named(library, silent):
    tracks = [
        {"cues": [(1, 2, b"One caf\xe9 please.")], "language": "eng"},
        {"cues": [(1, 2, "Un café.")], "language": "fra"},
    ]
    info = library.index(with_tracks(silent.with_suffix(".mkv"), silent, subtitles=tracks), **LIGHT)
    assert speech_in(library) == "One please."
    assert all(said in " ".join(notes_of(info)) for said in ("not in UTF-8", "(fr)"))
