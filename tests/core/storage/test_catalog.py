from types import SimpleNamespace

import pytest

from longtake.core.errors import InputError, NotFound
from longtake.core.schema.streams import Source
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog


@pytest.fixture
def catalog(tmp_path):
    return Catalog(Archive(tmp_path))


def admit(catalog, path, content, name=None):
    source = Source(path=path, fingerprint=content, duration=None)
    return catalog.admit(source, name, live=False, clip_seconds=4)


def test_the_same_content_resumes_from_its_new_place(catalog):
    first = admit(catalog, "/a/news.mp4", "one")
    assert admit(catalog, "/b/moved.mp4", "one").id == first.id
    assert catalog.named("news").source.path == "/b/moved.mp4"


def test_a_default_name_that_is_taken_gets_a_suffix(catalog):
    names = [admit(catalog, f"/{n}/news.mp4", str(n)).name for n in range(3)]
    assert names == ["news", "news-2", "news-3"]


def test_a_given_name_is_refused_to_another_file(catalog):
    admit(catalog, "/a.mp4", "one", "news")
    with pytest.raises(InputError, match="belongs to another file"):
        admit(catalog, "/b.mp4", "two", "news")
    assert len(catalog.streams()) == 1


def test_a_slow_removal_does_not_take_the_name_from_its_next_holder(catalog, monkeypatch):
    catalog.mark_removed(admit(catalog, "/a.mp4", "one", "news"))
    monkeypatch.setattr(catalog, "delete_files", lambda *_: admit(catalog, "/b.mp4", "two", "news"))
    catalog.purge(index=SimpleNamespace(drop=id))
    assert catalog.named("news").source.path == "/b.mp4"


@pytest.mark.parametrize("name", ["", " a", "a/b", "..", "a\nb", "\x1b[2J", "x" * 256])
def test_unusable_names_are_refused(catalog, name):
    with pytest.raises(InputError, match="cannot name a stream"):
        admit(catalog, "/a.mp4", "one", name)


@pytest.mark.parametrize(("path", "name"), [("/a\nb.mp4", "a b"), ("/ .mp4", "stream")])
def test_any_file_name_gives_a_usable_default(catalog, path, name):
    assert admit(catalog, path, "one").name == name


def test_a_name_is_found_however_its_accents_are_composed(catalog):
    stream = admit(catalog, "/E\u0301vening.mp4", "one")
    assert catalog.named("\u00c9vening") == stream


def test_an_unknown_name_suggests_the_nearest(catalog):
    admit(catalog, "/news.mp4", "one")
    with pytest.raises(NotFound, match="did you mean 'news'"):
        catalog.named("new")
