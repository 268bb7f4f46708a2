"""Reads the prints of clusters' examples, and keeps each cluster's centre for the lookup."""

from collections import defaultdict
from collections.abc import Sequence
from hashlib import sha256

import numpy as np

from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.prints import PrintStore
from longtake.core.vectors import Vector, pack, unpack
from longtake.query.people.store.database import AMONG, PeopleDatabase
from longtake.query.people.store.log import PREFIX
from longtake.query.people.store.tables import PHOTOS, SightingRow, StreamRow

_CLUSTERS_AT_ONCE = 500
_DIGEST_BYTES = sha256().digest_size


class StoredPhoto:
    """The face from a photo that a user gave, with its print by each model that has been used."""

    def __init__(self, archive: Archive, key: str) -> None:
        self._archive = archive
        self._prefix = f"{PREFIX}/photos/{key}"

    @staticmethod
    def keys(archive: Archive) -> list[str]:
        return archive.folders(f"{PREFIX}/photos")

    def stored_at(self) -> float | None:
        return self._archive.modified_at(f"{self._prefix}/face.jpg")

    def picture(self) -> bytes | None:
        return self._archive.get(f"{self._prefix}/face.jpg")

    def put_picture(self, jpeg: bytes) -> None:
        self._archive.replace(f"{self._prefix}/face.jpg", jpeg)

    def prints(self, model: str) -> Vector | None:
        """Return a model's print, or None if it is missing or damaged."""
        stored = self._archive.get(self._print_key(model)) or b""
        digest, packed = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        return unpack(packed)[None] if digest == sha256(packed).digest() else None

    def put_print(self, model: str, vector: Vector) -> None:
        packed = pack(vector)
        self._archive.replace(self._print_key(model), sha256(packed).digest() + packed)

    def erase(self) -> None:
        self._archive.delete_under(self._prefix)

    def _print_key(self, model: str) -> str:
        return f"{self._prefix}/print-{sha256(model.encode()).hexdigest()[:16]}"


def prints_of(db: PeopleDatabase, rows: Sequence[SightingRow]) -> dict[int, Vector]:
    """Return the prints of those sightings that have some, by row. Examples' are kept at hand."""
    kept = db.run(f"SELECT * FROM prints WHERE id {AMONG}", [row.id for row in rows])
    found = {key: unpack(vectors).reshape(-1, size) for key, size, vectors in kept}
    missing = [row for row in rows if row.id not in found and row.model]
    streams = {row.stream: db.get(StreamRow, row.stream) for row in missing}

    def read(row: SightingRow) -> Vector | None:
        if row.stream == PHOTOS:
            return StoredPhoto(db.archive, row.face.id).prints(row.model)
        stream = streams[row.stream]
        try:
            prints = stream and PrintStore(db.archive, stream.stream).get(row.sighting)
        except UnreadableRecord:  # Its stream is now marked as damaged. The others must go on.
            return None
        return prints.vectors if prints else None

    for row, vectors in zip(missing, db.archive.map_reads(read, missing), strict=True):
        if vectors is not None:
            found[row.id] = vectors
            if row.is_example:
                keep_prints(db, row, vectors)
    return found


def keep_prints(db: PeopleDatabase, example: SightingRow, vectors: Vector) -> None:
    db.run("REPLACE INTO prints VALUES (?, ?, ?)", example.id, vectors.shape[1], pack(vectors))


def centre_of(prints: Sequence[Vector]) -> Vector:
    """Return the unit mean of some sightings' prints, in which each sighting counts alike."""
    total: Vector = np.sum([vectors.mean(axis=0) for vectors in prints], axis=0)
    return total / np.float32(np.linalg.norm(total) or 1)


def nearest_clusters(
    db: PeopleDatabase, kind: str, model: str, query: Vector, limit: int
) -> list[int]:
    """Return the clusters whose centres are nearest to a print. Call it inside `write`."""
    while clusters := db.column("SELECT cluster FROM stale LIMIT ?", _CLUSTERS_AT_ONCE):
        examples = db.rows(SightingRow, f"is_example AND cluster {AMONG}", clusters)
        prints, grouped = prints_of(db, examples), defaultdict(list)
        for row in examples:
            if row.id in prints:
                grouped[row.cluster, f"{row.kind} {row.model}"].append(prints[row.id])
        for (cluster, space), vectors in grouped.items():
            db.run("INSERT INTO centres VALUES (?, ?, ?)", cluster, space, pack(centre_of(vectors)))
        db.run(f"DELETE FROM stale WHERE cluster {AMONG}", clusters)
    return db.nearest(f"{kind} {model}", query, limit)
