"""Stores a stream's vocabularies, and names one in the key of HEAR's recipe.

A worker finds a job's vocabulary by that key, so messages carry no terms and workers need no
setting.
"""

from collections.abc import Sequence

from longtake.core.errors import BadMedia
from longtake.core.schema.journal import Plan
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import stream_prefix
from longtake.core.text.vocabulary import digest_of

_OWN = "own"


def split_key(recipe_key: str) -> tuple[str, str]:
    """Return the part of a key that names models, and its vocabulary's digest, which may be ''."""
    parts = recipe_key.split("-")
    return "-".join(parts[:2]), "".join(parts[2:])


def with_digest(plan: Plan, digest: str) -> Plan:
    """Return the plan, with HEAR's recipe naming the vocabulary that has this digest."""
    if not plan.hear:
        return plan
    key = "-".join(filter(None, (split_key(plan.hear.key)[0], digest)))
    return plan.model_copy(update={"hear": plan.hear.model_copy(update={"key": key})})


class VocabularyStore:
    """The terms that a user gave for one stream, and each vocabulary that a recipe of it names."""

    def __init__(self, archive: Archive, stream: str) -> None:
        self._archive = archive
        self._prefix = f"{stream_prefix(stream)}/vocabulary"

    def own(self) -> list[str]:
        return self._read(_OWN)

    def set_own(self, terms: Sequence[str]) -> None:
        self._write(_OWN, terms)

    def add(self, terms: Sequence[str]) -> str:
        """Store a vocabulary for workers, and return its digest."""
        if digest := digest_of(terms):
            self._write(digest, sorted(terms))
        return digest

    def of_recipe(self, recipe_key: str) -> list[str]:
        _, digest = split_key(recipe_key)
        terms = self._read(digest) if digest else []
        if digest_of(terms) != digest:
            raise BadMedia("the stream's vocabulary is missing from the archive, or damaged")
        return terms

    def _read(self, name: str) -> list[str]:
        stored = self._archive.get(f"{self._prefix}/{name}.txt") or b""
        return stored.decode(errors="replace").splitlines()

    def _write(self, name: str, terms: Sequence[str]) -> None:
        if self._read(name) != list(terms):
            self._archive.replace(f"{self._prefix}/{name}.txt", "\n".join(terms).encode())
