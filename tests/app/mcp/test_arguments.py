"""A tool's arguments come from a model that has read the footage, so they may be its words."""

from pathlib import Path

import anyio
import av
import pytest
from mcp import Client

from longtake.app.mcp import exports
from longtake.app.mcp.exports import ExportsFolder
from tests.app.mcp.assistant import assistant_for, pictures_of, text_of
from tests.support.media.programme import colour_of, make_programme

PRIVATE = "talks-private"
CLIP = {"stream": "talk", "since": 8, "until": 11}


def files_under(folder):
    """Return each file's time of change, but for the index and the cache of questions."""
    kept = (p for p in folder.rglob("*") if not {"index", "queries"}.intersection(p.parts))
    return {path: path.stat().st_mtime_ns for path in kept if path.is_file()}


def trials(known, words):
    """Yield arguments with each of the words in each place, and whether they must be refused."""
    usual = {"text": "swan", "question": "What is white?", "stream": "notice", "time": 1}
    usual |= {"since": 1, "until": 2, "words": "elephants"}
    given = {key: value for key, value in usual.items() if key in known}
    yield {key: value for key, value in given.items() if key != "stream"}, False
    for key in {"text", "question", "name", "words", "containing"}.intersection(known):
        yield given | {key: "\n".join(words)}, False
    for word in words:
        for key, value in {"stream": word, "streams": ["notice", word], "after": word}.items():
            if key in known:
                yield given | {key: value}, True
        for key in {"until", "time"}.intersection(known):
            yield given | {key: word}, False


def test_words_in_footage_reach_no_other_stream_and_no_write(two_streams, tmp_path):
    written = [
        PRIVATE,
        two_streams.stream(PRIVATE).id,
        two_streams.ask("What is white?", streams=PRIVATE).id,
        f"notice/../{PRIVATE}?",
        f"notice%2F..%2F{PRIVATE}",
        "../../taken.mp4",
        "999999:00:00",
        "1e309",
    ]
    cues = (f"{n}\n00:00:0{n},000 --> 00:00:0{n},500\n{w}\n" for n, w in enumerate(written, 1))
    (tmp_path / "notice.srt").write_text("\n".join(cues))
    two_streams.index(make_programme(tmp_path / "notice.mp4", [("red", 10)]))
    before, clips = files_under(tmp_path), tmp_path / "clips"

    async def try_each(server, words):
        async with Client(server) as client:
            return [
                (arguments, must_fail, await client.call_tool(tool.name, arguments))
                for tool in (await client.list_tools()).tools
                for arguments, must_fail in trials(tool.input_schema["properties"], words)
            ]

    with assistant_for("notice", exports=ExportsFolder(clips, 1)) as assistant:
        read = assistant.text("transcript")
        assert [word for word in written if word not in read] == []
        tried = anyio.run(try_each, assistant.server, [*written, f"notice\n{PRIVATE}", " "])
    theirs = ("swan.", "swan rests", "purple", f'"stream":"{PRIVATE}', f"[{PRIVATE}]")
    for arguments, must_fail, result in tried:
        assert result.is_error or not must_fail, arguments
        assert not any(words in text_of(result) for words in theirs), arguments
        assert set(map(colour_of, pictures_of(result))) <= {"red"}, arguments
    assert sum(not result.is_error for *_, result in tried) > 20
    after = files_under(tmp_path)
    assert {path: after.pop(path) for path in before} == before
    assert list(after) == [clips / "longtake-notice-0.01-0.10.mp4"]


def test_no_refusal_tells_whether_another_stream_exists(two_streams):
    with assistant_for("talk", "talks-privat") as assistant:
        names = (PRIVATE, "talks-privat", "absent")
        for tool, given in (("get_frame", {"time": 1}), ("transcript", {}), ("summarise", {})):
            (refusal,) = {assistant.refusal(tool, stream=name, **given) for name in names}
            assert refusal.endswith("there is no such stream here; `list_streams` lists them")
        found = assistant.fields("search", text="swan")
        assert [each["stream"] for each in found["coverage"]] == ["talk"]
        assert assistant.fields("list_streams")["total"] == 1
    with assistant_for("absent") as assistant:
        assert "none of the streams" in assistant.refusal("search", text="swan")
    with assistant_for() as assistant:
        assert assistant.fields("search", text="swan")["hits"][0]["stream"] == PRIVATE


def test_an_offered_name_matches_however_its_accents_are_written(library, programme):
    library.index(programme, name="cafe\u0301", captions=False, speech=False, ocr=False)
    with assistant_for("caf\u00e9") as assistant:
        (listed,) = assistant.fields("list_streams")["streams"]
        assert "5 shots" in assistant.text("count", stream=listed["name"])


def test_a_clip_shows_its_range_and_replaces_nothing(two_streams, tmp_path):
    (clips := tmp_path / "clips").mkdir()
    (mine := clips / "longtake-talk-0.08-0.11.mp4").write_text("mine")
    (clips / "longtake-talk-0.08-0.11-2.mp4").symlink_to(elsewhere := tmp_path / "elsewhere")
    with assistant_for(exports=ExportsFolder(clips, 1)) as assistant:
        saved = Path(assistant.text("export_clip", **CLIP).splitlines()[0].partition(" as ")[2])
        assert "no argument 'path'" in assistant.refusal("export_clip", **CLIP, path="a.mp4")
    assert saved == clips / "longtake-talk-0.08-0.11-3.mp4"
    assert (mine.read_text(), elsewhere.exists(), len([*clips.iterdir()])) == ("mine", False, 3)
    with av.open(str(saved)) as clip:
        assert clip.duration / av.time_base == pytest.approx(3, abs=0.1)
        assert {colour_of(frame.to_image()) for frame in clip.decode(video=0)} == {"blue"}


def test_a_streams_name_does_not_shape_the_path(library, programme, tmp_path):
    library.index(programme, name=(name := "..\\$(x) ~" + "\u5b57" * 240))
    with assistant_for(exports=ExportsFolder(tmp_path / "clips", 1)) as assistant:
        assistant.text("export_clip", stream=name, since=0, until=1)
    (clip,) = (tmp_path / "clips").iterdir()
    assert clip.name == "longtake-x-" + "\u5b57" * 37 + "-0.00-0.01.mp4"


def test_clips_are_bounded_in_length_number_and_size(two_streams, tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MAX_CLIP_SECONDS", 5)
    (clips := tmp_path / "clips").mkdir()
    (clips / "holiday.mp4").write_bytes(bytes(3_000_000))  # The user's own files do not count.
    with assistant_for(exports=ExportsFolder(clips, 0.002)) as assistant:
        for since, until, cause in (
            (0, 6, "at most 0:05"),
            ("-1d", "999999:00:00", "at most 0:05"),
            (9, 9, "is empty"),
            (30, 31, "ends at 0:20"),
        ):
            assert cause in assistant.refusal(
                "export_clip", stream="talk", since=since, until=until
            )
        assert "0:17.0-0:20.0" in assistant.text("export_clip", stream="talk", since=17, until=99)
        assistant.text("export_clip", **CLIP)
        assert "would pass 0.002 GB" in assistant.refusal("export_clip", **CLIP)
    assert len(kept := files_under(clips)) == 3

    monkeypatch.setattr(exports, "_MIN_BYTES", 0)
    used = sum(path.stat().st_size for path in clips.glob("longtake-*"))
    with assistant_for(exports=ExportsFolder(clips, (used + 100) / 1e9)) as assistant:
        assert "would pass" in assistant.refusal("export_clip", **CLIP)
    assert files_under(clips) == kept
    with assistant_for(exports=ExportsFolder(clips / "holiday.mp4", 1)) as assistant:
        assert "cannot write to" in assistant.refusal("export_clip", **CLIP)
