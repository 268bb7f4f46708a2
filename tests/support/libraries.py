"""Opens libraries with fake models, for fixtures that several tests share."""

import os
import shutil
from contextlib import contextmanager

import pytest

from longtake.app import Library
from longtake.core.models import factory
from tests.support.fakes import fake_models, with_endpoints


def clear_settings(monkeypatch):
    """Hide the developer's own LONGTAKE_ variables."""
    for name in [name for name in os.environ if name.startswith("LONGTAKE_")]:
        monkeypatch.delenv(name)


@contextmanager
def shared_library(home, models=None, **settings):
    """Yield an open library. Unlike `library`, this works in a module's or a session's fixture."""
    models, choose = models or fake_models(), factory.choose_models
    with pytest.MonkeyPatch.context() as patch:
        clear_settings(patch)
        patch.setattr(factory, "choose_models", lambda given: with_endpoints(models, choose(given)))
        library = Library(home, **settings)
        library.streams()
    with library:
        yield library


def copy_library(source, home):
    """Copy a closed library's archive. The copy's index is filled from it on opening."""
    shutil.copytree(source / "archive", home / "archive")
