"""Files that are in a bucket, or on their way through one."""

import json
import socket
from uuid import uuid4

import httpx2
import obstore
import pytest

from longtake.app import Library
from longtake.app.sources import identity
from longtake.core.storage import buckets, uploads
from tests.cluster.harness import ROLES
from tests.cluster.services import BUCKET
from tests.ingest.media import make_video, offset_of
from tests.support.media.programme import make_programme
from tests.support.processes import eventually, running

pytestmark = pytest.mark.cluster
LIGHT = {"captions": False, "ocr": False, "speech": False}


@pytest.fixture
def bucket(minio, monkeypatch):
    """The store of a prefix in which the library has its archive."""
    prefix = uuid4().hex
    archive = {"LONGTAKE_ARCHIVE_URL": f"s3://{BUCKET}/{prefix}", "LONGTAKE_TOKEN": "shared"}
    for name, value in (minio.variables | archive).items():
        monkeypatch.setenv(name, value)
    return buckets.open_bucket(BUCKET, prefix)


@pytest.fixture
def raw(tmp_path):
    return make_video(tmp_path / "film.avi", codec="rawvideo", size=(160, 108))


def uploaded(bucket):
    return [found["path"] for page in obstore.list(bucket, "uploads") for found in page]


def test_an_upload_is_read_across_its_parts(fakes, home, bucket, raw, monkeypatch):
    monkeypatch.setattr(uploads, "PART_BYTES", 700_001)
    with Library(home) as service:
        service.streams()
        with Library((home / "address").read_text().strip()) as remote:
            info = remote.index(raw, **LIGHT)
        assert (info.state, info.problem, info.seconds) == ("done", None, 12)
        assert service.index(raw, **LIGHT).already_indexed
        eventually(lambda: not uploaded(bucket))


def test_the_parts_of_a_killed_upload_are_swept(fakes, home, bucket):
    with running("serve", "--port", 0) as server:
        eventually((home / "address").exists)
        url = httpx2.URL((home / "address").read_text().strip())
        with socket.create_connection((url.host, url.port)) as connection:
            connection.sendall(
                b"POST /v1/uploads?filename=a.mp4 HTTP/1.1\r\nHost: localhost\r\n"
                b"Authorization: Bearer shared\r\nContent-Length: 99000000\r\n\r\n"
                + bytes(35_000_000)
            )
            eventually(lambda: len(uploaded(bucket)) == 2)
            server.kill()
            server.wait()
    with Library(home) as library:
        library.streams()
    assert uploaded(bucket) == []


@pytest.mark.parametrize("largest_hashed", [10**9, 0], ids=["hashed", "by its ETag"])
def test_a_small_edit_to_an_object_is_seen(fakes, home, bucket, raw, monkeypatch, largest_hashed):
    monkeypatch.setattr(identity, "LARGEST_HASHED_OBJECT", largest_hashed)
    content, place = bytearray(raw.read_bytes()), f"s3://{BUCKET}/{bucket.prefix}/in/film.avi"
    with Library(home) as library:
        obstore.put(bucket, "in/film.avi", bytes(content))
        assert [library.index(each, **LIGHT).name for each in (place, place, raw)] == ["film"] * 3
        content[len(content) // 2] ^= 1
        obstore.put(bucket, "in/film.avi", bytes(content))
        assert [library.index(place, **LIGHT).name for _ in range(2)] == ["film-2"] * 2
        assert library.stream("film").coverage.notes == [identity.CHANGED]


def test_an_object_that_is_known_only_by_its_samples_is_recognised(fakes, home, bucket, raw):
    obstore.put(bucket, "in/film.avi", raw)
    with Library(home) as library:
        library.index(place := f"s3://{BUCKET}/{bucket.prefix}/in/film.avi", **LIGHT)
        (key,) = [found["path"] for found in obstore.list(bucket, "catalog").collect()]
        entry = json.loads(bytes(obstore.get(bucket, key).bytes()))
        sampled = entry["source"]["fingerprint"].partition(".")[0]
        entry["source"] |= {"fingerprint": sampled, "content": None, "versions": []}
        obstore.put(bucket, key, json.dumps(entry).encode())
        assert library.index(place, **LIGHT).already_indexed


def test_a_cluster_replaces_a_half_and_removes_a_damaged_stream(cluster, tmp_path):
    whole = (path := make_programme(tmp_path / "film.mkv")).read_bytes()
    path.write_bytes(whole[: offset_of(path, 10)])
    with cluster.start("api", *ROLES).library() as remote:
        assert "cut short" in remote.index(path).problem
        remote.rename_entity("film", "frog", "Kermit")
        path.write_bytes(whole)
        info = remote.index(path)
        assert (remote.streams().streams, info.name, info.seconds) == ([info], "film", 20)
        assert "Kermit" in [entity.name for entity in remote.entities().entities]

        (entry,) = cluster.keys("catalog")
        cluster.write(entry, b"{")
        assert [(each.name, each.state) for each in remote.streams().streams] == [
            ("film", "failed")
        ]
        remote.remove("film")
        assert cluster.keys("catalog") == cluster.keys("streams") == cluster.keys("uploads") == []
