"""Subtitles beside a file or in a playlist, and the choice of sound, as a user meets them."""

import io
import socket
from datetime import UTC, datetime, timedelta

import av
import httpx2
import pytest

from longtake.app import InputError, Library
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog
from longtake.core.storage.recording import Recording
from longtake.ingest.live import connector
from longtake.ingest.sources.probing import probe, sidecar_of
from longtake.ingest.subtitles import external
from tests.ingest.harness import RecordedFile
from tests.ingest.media import make_playlist, make_sound, make_video, offset_of
from tests.ingest.subtitled import CUES, near, srt, stored, vtt, with_tracks
from tests.support.processes import eventually, running
from tests.support.said import notes_of, speech_in
from tests.support.servers.web import served

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
LIGHT = {"captions": False, "ocr": False}


@pytest.fixture
def film(tmp_path):
    (tmp_path / "films").mkdir()
    return make_video(tmp_path / "films/film.mp4")


@pytest.fixture
def dubbed(tmp_path):
    """Its sound tracks are told apart by their rates."""
    english = make_video(tmp_path / "en.mp4", range(30), audio="aac")
    french = make_sound(tmp_path / "fr.m4a", "aac", seconds=3, rate=16_000)
    tracks = [{"cues": [(1, 2, "Hello")], "language": "eng"}]
    path = tmp_path / "dubbed.mkv"
    return with_tracks(path, english, french, subtitles=tracks, spoken=["eng", "fra"])


@pytest.fixture
def site(tmp_path):
    """Six segments of two seconds, a0.ts to a5.ts. `zero` is the stamp of their first frame."""
    make_playlist(folder := tmp_path / "site", range(1000, 1120))
    with served(folder) as site, av.open(folder / "a0.ts") as first:
        site.folder, site.zero = folder, first.streams.video[0].start_time
        yield site


def cues_of(home, name):
    archive = Archive(home / "archive")
    return stored(archive, Catalog(archive).named(name).id)


def sound_rate(home, name):
    archive = Archive(home / "archive")
    recording = Recording(archive, Catalog(archive).named(name).id)
    with av.open(io.BytesIO(recording.video(recording.clip(0)))) as clip:
        return clip.streams.audio[0].rate


def take_with_sidecar(path):
    take = RecordedFile(path)
    source = probe(path).model_copy(update={"sidecar": sidecar_of(probe(path), needed=True)})
    take.stream = take.stream.model_copy(update={"source": source})
    return take


def write_playlist(path, uri, numbers, ended):
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:2", f"#EXT-X-MEDIA-SEQUENCE:{numbers[0]}"]
    lines += [f"#EXT-X-PROGRAM-DATE-TIME:{(NOON + timedelta(seconds=2 * numbers[0])).isoformat()}"]
    for place, number in enumerate(numbers):
        lines += ["#EXT-X-DISCONTINUITY"] * (place > 0 and number < numbers[place - 1])
        lines += ["#EXTINF:2,", uri.format(number=number)]
    path.with_name("new").write_text("\n".join(lines + ["#EXT-X-ENDLIST"] * ended))
    path.with_name("new").replace(path)


def publish(
    site, numbers=range(6), *, ended=True, split=False, mapped=True, uri="s.m3u8", shown=CUES
):
    """Each segment has the cues that overlap it: whole, or with `split` cut at its edges."""
    header = f"X-TIMESTAMP-MAP=MPEGTS:{site.zero + 2**33},LOCAL:00:10:00.000" * mapped
    for number in numbers:
        start, end, local = 2 * number, 2 * number + 2, 600 * mapped
        cues = [(a, b, text) for a, b, text in shown if a < end and b > start]
        cues = [(max(a, start), min(b, end), text) for a, b, text in cues] if split else cues
        content = vtt([(a + local, b + local, text) for a, b, text in cues], header)
        (site.folder / "new").write_text(content)
        (site.folder / "new").replace(site.folder / f"s{number}.vtt")
    write_playlist(site.folder / "s.m3u8", "s{number}.vtt", numbers, ended)
    write_playlist(site.folder / "v.m3u8", "a{number}.ts", numbers, ended)
    if not (site.folder / "show.m3u8").exists():
        (site.folder / "show.m3u8").write_text(
            '#EXTM3U\n#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="f",FORCED=YES,URI="f.m3u8"\n'
            f'#EXT-X-MEDIA:TYPE=SUBTITLES,GROUP-ID="s",NAME="n",LANGUAGE="en",URI="{uri}"\n'
            '#EXT-X-STREAM-INF:BANDWIDTH=1,SUBTITLES="s"\nv.m3u8\n'
        )
    return f"{site.url}/show.m3u8"


def test_a_file_beside_the_video_wins_over_its_own_track(library, home, film):
    path = with_tracks(film.with_suffix(".mkv"), film, subtitles=[{"cues": [(0, 12, "Inside")]}])
    film.with_name("Film.EN.srt").write_text(srt(), encoding="utf-16")
    assert library.index(path, **LIGHT).state == "done"
    assert cues_of(home, "film") == near(CUES)


def test_a_letter_that_the_terminal_lacks_is_printed_as_an_escape(library, film):
    film.with_suffix(".srt").write_text(srt([(1, 2, "Café")]), encoding="utf-8")
    library.index(film, **LIGHT)
    with running("scenes", "film", module="longtake.app", PYTHONIOENCODING="ascii") as process:
        assert r"Caf\xe9" in process.communicate()[0]


def test_a_file_counts_from_where_a_player_starts(tmp_path):
    whole = make_video(tmp_path / "whole.ts", range(10, 130), x264="bframes=0")
    (capture := tmp_path / "capture.ts").write_bytes(whole.read_bytes()[offset_of(whole, 1) :])
    capture.with_suffix(".srt").write_text(srt([(3, 4, "Two seconds after a keyframe")]))
    take = take_with_sidecar(capture).run()
    assert stored(take.archive, "take") == near([(2, 3, "Two seconds after a keyframe")])


def test_a_file_that_changes_after_its_check_is_not_read(film):
    film.with_suffix(".srt").write_text(srt())
    take = take_with_sidecar(film)
    film.with_suffix(".srt").write_text(srt(CUES[:1]))
    with pytest.raises(InputError, match=r"film\.srt has changed; index the video again"):
        take.run()


def test_a_client_sends_the_file_with_its_video(fakes, home, film):
    film.with_suffix(".vtt").write_text(vtt())
    with Library(home, token="shared") as service:
        service.streams()
        with Library((home / "address").read_text().strip(), token="shared") as remote:
            assert remote.index(film, **LIGHT).state == "done"
        eventually(lambda: not list((home / "archive/uploads").glob("*")))
    assert cues_of(home, "film") == near(CUES)


def test_a_link_cannot_lead_out_of_the_roots(fakes, home, film, tmp_path):
    (tmp_path / "private.srt").write_text(srt())
    film.with_suffix(".srt").symlink_to(tmp_path / "private.srt")
    with Library(home, token="shared", source_roots=[film.parent]) as service:
        service.streams()
        url = (home / "address").read_text().strip() + "/v1/streams"
        headers = {"Authorization": "Bearer shared"}
        reply = httpx2.post(url, json={"source": str(film)}, headers=headers, trust_env=False)
        assert reply.status_code == 403
        assert "film.srt cannot be used" in reply.json()["message"]
        assert service.streams().streams == []


@pytest.mark.parametrize("form", [{}, {"split": True}, {"mapped": False}], ids=str)
def test_a_finished_playlist_gives_each_cue_once(library, home, site, form):
    assert library.index(publish(site, **form), **LIGHT).seconds == 12
    assert cues_of(home, "show") == near(CUES)


def test_a_playlist_on_disk_keeps_its_cues_through_a_break(site):
    publish(site, [*range(6), *range(6)])
    take = RecordedFile(site.folder / "show.m3u8").run()
    twice = near(CUES + [(a + 12, b + 12, text) for a, b, text in CUES])
    assert stored(take.archive, "take") == twice
    assert stored(take.resumed_after_every_clip().archive, "take") == twice


def test_a_live_playlist_keeps_its_cues_through_a_stop(library, home, site):
    library.index(publish(site, range(3), ended=False, split=True), wait=False, **LIGHT)
    eventually(lambda: {"/a2.ts", "/s2.vtt"} <= {path for path, _ in site.requests})
    seen = len(site.requests)
    eventually(lambda: [path for path, _ in site.requests[seen:]].count("/v.m3u8"))
    library.stop("show")
    publish(site, range(6), split=True)
    assert library.retry("show").coverage.recorded == [(0, 12)]
    assert cues_of(home, "show") == near(CUES)


def test_broken_subtitle_segments_cost_only_their_own_cues(library, home, site):
    url = publish(site)
    (site.folder / "s0.vtt").write_bytes(b"\xff\x00 not text")
    site.answers["/s1.vtt"] = (500, {})
    info = library.index(url, **LIGHT)
    assert (info.state, info.problem, info.seconds) == ("done", None, 12)
    assert cues_of(home, "show") == near(CUES[1:])
    assert "could not be read" in notes_of(info)[0]


@pytest.mark.parametrize("split", [False, True])
def test_scrolling_captions_in_a_rendition_give_each_row_once(library, site, split):
    cues = [(0.5, 2.5, "one row"), (2.5, 4, "one row\ntwo"), (4, 7, "two\nthree")]
    cues += [(7, 7.01, "three"), (7.01, 11, "three\nfour")]
    library.index(publish(site, split=split, shown=cues), name="talk", **LIGHT)
    assert speech_in(library) == "one row two three four"


def test_a_silent_subtitle_server_does_not_hold_up_a_live_stream(library, site, monkeypatch):
    monkeypatch.setattr(external, "WAIT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        uri = f"http://127.0.0.1:{silent.getsockname()[1]}/s.m3u8"
        library.index(publish(site, range(3), ended=False, uri=uri), wait=False, **LIGHT)
        eventually(lambda: "/a2.ts" in [path for path, _ in site.requests])
        publish(site)
        assert library.wait("show").coverage.recorded == [(0, 12)]


def test_subtitles_on_a_host_that_is_not_allowed_are_not_fetched(fakes, home, site):
    with served(site.folder) as other:
        url = publish(site, uri=f"{other.url}/s.m3u8")
        with Library(home, token="shared", source_hosts=[site.host]) as service:
            service.streams()
            with Library((home / "address").read_text().strip(), token="shared") as remote:
                assert remote.index(url, **LIGHT).seconds == 12
    assert (other.requests, cues_of(home, "show")) == ([], [])


def test_a_growing_file_gives_its_text_track(library, home, film, monkeypatch):
    monkeypatch.setattr(connector, "GROWTH_STALLS", 0.01)
    cues = [(0, 0.5, "At once"), *CUES]
    noisy = make_video(film.with_name("noisy.mp4"), audio="pcm_s16le")
    path = with_tracks(film.with_suffix(".mkv"), noisy, subtitles=[{"cues": cues}])
    assert library.index(path, live=True, **LIGHT).live
    assert cues_of(home, "film") == near(cues)


def test_a_sound_track_is_chosen_by_its_number_and_kept(library, home, dubbed):
    library.index(dubbed, name="default", **LIGHT)
    library.index(dubbed, name="second", audio_track=2, **LIGHT)
    assert (sound_rate(home, "default"), sound_rate(home, "second")) == (48_000, 16_000)
    assert [len(cues_of(home, name)) for name in ("default", "second")] == [1, 0]
    library.index(dubbed, name="second", **LIGHT)
    with pytest.raises(InputError, match=r"made from sound track 2 .* another name"):
        library.index(dubbed, name="second", audio_track=1)


def test_a_sound_track_that_is_not_there_is_refused(longtake, dubbed, site):
    for source, said in [(dubbed, "has 2; choose one from 1 to 2"), (publish(site), "has none")]:
        status, _, error = longtake("index", source, "--audio-track", 3)
        assert status == 2
        assert f"has no sound track 3, since it {said}" in error
    assert longtake("index", dubbed, "--audio-track", 0)[0] == 2
    assert '"name"' not in longtake("streams", "--json")[1]


def test_a_playlist_counts_its_audio_renditions(library, home, site):
    media = ""
    for rate in (16_000, 32_000):
        make_sound(site.folder / f"{rate}.ts", "aac", seconds=12, rate=rate)
        write_playlist(site.folder / f"{rate}.m3u8", f"{rate}.ts", [0], ended=True)
        media += f'#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="g",NAME="{rate}",URI="{rate}.m3u8"\n'
    variant = '#EXT-X-STREAM-INF:BANDWIDTH=1,AUDIO="g"\na.m3u8\n'
    (site.folder / "show.m3u8").write_text(f"#EXTM3U\n{media}{variant}")
    library.index(f"{site.url}/show.m3u8", audio_track=2, **LIGHT)
    assert sound_rate(home, "show") == 32_000
