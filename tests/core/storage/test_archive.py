import io
import json
import os

import pytest
from obstore.store import MemoryStore

from longtake.core.errors import InputError, Unavailable
from longtake.core.schema.base import FORMAT_VERSION
from longtake.core.schema.clips import Ending
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.buckets import StoredFile


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path)


def test_the_first_writer_of_a_key_wins(archive):
    assert archive.create("a/b", b"first")
    assert not archive.create("a/b", b"second")
    assert archive.get("a/b") == b"first"
    assert list(archive.keys("staging")) == []


def test_a_folder_reads_any_key_as_it_was_written(archive):
    for key in ("a/b.json", "a/two words", "a/caf\u00e9", "a/.hidden"):
        assert archive.get(key) is None
        archive.create(key, key.encode())
        assert archive.get(key) == key.encode()
    assert archive.get("a") is None


def test_a_key_cannot_lead_out_of_the_folder(tmp_path):
    (tmp_path / "outside").write_bytes(b"")
    archive = Archive(tmp_path / "archive")
    archive.create("a/b", b"")
    with pytest.raises((Unavailable, ValueError)):
        archive.get("a/../../outside")


def test_content_is_synced_before_it_has_its_name_and_its_folders_after(
    archive, tmp_path, monkeypatch
):
    synced = []
    target = tmp_path / "new" / "key"
    monkeypatch.setattr(
        os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, target.exists()))
    )
    archive.create("new/key", b"content")
    assert synced[0] == (target.stat().st_ino, False)
    assert {(target.parent.stat().st_ino, True), (tmp_path.stat().st_ino, True)} <= set(synced)


def test_a_damaged_result_is_set_aside_so_that_it_can_be_made_again(archive, tmp_path):
    archive.create("result.json", b'{"clips": ')
    assert archive.read_result("result.json", Ending) is None
    assert (tmp_path / "result.json.damaged").read_bytes() == b'{"clips": '
    assert archive.create("result.json", Ending(clips=1))


def test_a_damaged_record_that_cannot_be_made_again_is_named(archive):
    archive.create("ending.json", b"")
    with pytest.raises(UnreadableRecord, match=r"ending\.json is damaged"):
        archive.read("ending.json", Ending)


@pytest.mark.parametrize(
    ("version", "remedy"),
    [(FORMAT_VERSION + 1, "upgrade longtake"), (1, "index its sources again")],
)
def test_a_format_that_cannot_be_read_is_refused_and_left_as_it_is(tmp_path, version, remedy):
    (tmp_path / "format.json").write_text(stored := json.dumps({"version": version}))
    with pytest.raises(InputError, match=f"has format {version}, .*{remedy}"):
        Archive(tmp_path)
    assert (tmp_path / "format.json").read_text() == stored


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"AWS_ACCESS_KEY_ID": ""}, "needs credentials"),
        ({"AWS_SECRET_ACCESS_KEY": "secret\n"}, "AWS_SECRET_ACCESS_KEY holds"),
        ({"AWS_SESSION_TOKEN": " secret"}, "AWS_SESSION_TOKEN holds"),
        ({"AWS_ENDPOINT_URL": "http://me:secret@127.0.0.1:1"}, "with no password"),
    ],
)
def test_bad_s3_variables_are_named_and_not_quoted(monkeypatch, variables, message):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    sound = {"AWS_ACCESS_KEY_ID": "key", "AWS_SECRET_ACCESS_KEY": "secret"}
    for name, value in (sound | {"AWS_ENDPOINT_URL": "http://127.0.0.1:1"} | variables).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(InputError, match=message) as refusal:
        Archive("s3://bucket")
    assert "secret" not in str(refusal.value)


def test_a_failing_disk_is_an_outage(archive, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(Unavailable, match="No space left"):
        archive.create("key", b"content")
    assert not archive.exists("key")


@pytest.mark.parametrize("sizes", [(0,), (7,), (5, 5, 5), (5, 5, 2)])
def test_a_file_is_read_across_its_parts_from_any_offset(sizes):
    store, content = MemoryStore(), bytes(range(sum(sizes)))
    keys = [f"part{number}" for number in range(len(sizes))]
    for number, key in enumerate(keys):
        store.put(key, content[number * sizes[0] :][: sizes[0]])
    stored = StoredFile(store, keys[0], "film.mp4", tuple(keys[1:]))
    for offset in range(len(content) + 2):
        with stored.open() as file:
            assert file.seek(0, io.SEEK_END) == len(content)
            file.seek(offset)
            assert file.read(8) == content[offset : offset + 8]
