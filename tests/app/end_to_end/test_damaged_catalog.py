"""A stream whose entry in the catalog is damaged or missing."""

import json

import pytest

from longtake.app import InputError, Library
from tests.support.libraries import copy_library, shared_library
from tests.support.media.programme import make_programme

LIGHT = {"captions": False, "ocr": False, "speech": False}
HARMS = {
    "cut": lambda entry: entry.write_bytes(entry.read_bytes()[:70]),
    "zeroed": lambda entry: entry.write_bytes(bytes(100)),
    "missing": lambda entry: entry.unlink(),
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """Return a closed library, and the files of its two streams."""
    folder = tmp_path_factory.mktemp("catalog")
    paths = [make_programme(folder / f"{name}.mp4", [(name, 2)]) for name in ("red", "blue")]
    with shared_library(folder / "home") as library:
        for path in paths:
            library.index(path, **LIGHT)
    return folder / "home", paths


@pytest.mark.parametrize("harm", HARMS)
@pytest.mark.parametrize("has_second_name", [True, False], ids=["new", "older"])
def test_it_is_listed_as_failed_and_can_be_removed(fakes, home, made, harm, has_second_name):
    original, paths = made
    copy_library(original, home)
    entries = {json.loads(e.read_text())["name"]: e for e in home.glob("archive/catalog/*")}
    folder = home / "archive/streams" / json.loads(entries["red"].read_text())["id"]
    HARMS[harm](entries["red"])
    if not has_second_name:
        (folder / "name").unlink(missing_ok=True)
    name = "red" if has_second_name or harm == "cut" else f"damaged-{folder.name[:6]}"

    with Library(home) as library:
        states = {each.name: each.state for each in library.streams().streams}
        assert states == {name: "failed", "blue": "done"}
        found = library.search("blue")
        assert found.hits[0].stream == "blue"
        assert "catalog is damaged" in " ".join(found.coverage[0].remarks)
        with pytest.raises(InputError, match="remove the stream"):
            library.retry(name)
        library.remove(name if harm == "missing" else "red")
        assert not folder.exists()
        assert library.index(paths[0], **LIGHT).name == "red"
        assert [each.state for each in library.streams().streams] == ["done", "done"]
