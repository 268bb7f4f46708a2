"""Finds the existing stream that was made from a file, or from an unfinished copy of it.

A file is known in three ways. Its fingerprint hashes its size and a few samples. Its content hash
covers every byte. Its version comes from its metadata, and saves hashing an unchanged file again.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from longtake.core.errors import InputError, Unavailable
from longtake.core.media.fingerprints import (
    SAMPLES,
    FileIdentity,
    content_key,
    content_of,
    extend_fingerprint,
    fingerprint_of,
    is_all_sampled,
    is_completion_of,
    sampled_part,
    size_in,
)
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Ending
from longtake.core.schema.streams import ContentHashes, Source, Stream
from longtake.core.storage.archive import Archive, UnreadableRecord
from longtake.core.storage.catalog import Catalog, has_name
from longtake.core.storage.recording import Recording
from longtake.core.text.stream_names import printable, read_failure
from longtake.ingest.live.local import REGROWN_SUFFIX, growing_fingerprint
from longtake.ingest.sources.container import MediaFile, open_file, playlist_at
from longtake.ingest.sources.contents import content_chunks, files_of, version_of
from longtake.ingest.sources.folders import finished_name
from longtake.ingest.sources.probing import fingerprint, locate

CHANGED = Note(kind="source", text="its file has changed since it was indexed")
UNCHECKED = Note(
    kind="source",
    text="its file was written to after an older longtake indexed it, so it may have been edited",
)
# A larger S3 object is known by its ETag, and hashed only if another has the same samples.
LARGEST_HASHED_OBJECT = 256 * 1024 * 1024
_VERSIONS_KEPT = 8
_ROUNDING_SECONDS = 1


@dataclass(frozen=True)
class FileMatch:
    """A file's `Source`, and any stream made from the `same` bytes, or from a `part` of them."""

    source: Source
    same: Stream | None = None
    part: Stream | None = None


class FileMatcher:
    """Finds the existing stream for a request's file. With a `name`, only that stream can match."""

    def __init__(self, archive: Archive, name: str | None) -> None:
        self._archive = archive
        self._catalog = Catalog(archive)
        self._name = name
        self._streams = self._catalog.streams()
        self._candidates = [stream for stream in self._streams if has_name(stream, name)]

    def match_finished(self, source: Source, file: MediaFile) -> FileMatch:
        """Hash a complete file, and find the stream made from it or from an unfinished copy."""
        return self._match(self._with_content_hash(source, file), file, self._is_same)

    def match_growing(self, source: Source, path: Path) -> FileMatch:
        """Find the earlier stream, if any, of a growing file that no stream is now recording."""
        taken, key = {stream.source.fingerprint for stream in self._streams}, source.fingerprint
        while key in taken:
            key += REGROWN_SUFFIX
        content = content_of(content_chunks([path]))
        source = source.model_copy(update={"fingerprint": key, "content": content})
        return self._match(source, path, self._followed_to_end)

    def open_recording(self, path: Path) -> Stream | None:
        """Return the unfinished stream that began recording this file while it was growing."""
        begun = (stream for stream in self._candidates if _began_on(stream, path))
        return next((stream for stream in begun if not self._ending(stream)), None)

    def match_claim(self, claim: FileIdentity) -> Stream | None:
        """Find the stream made from a client's file, by the hashes that the client sent."""
        for stream in self._candidates:
            known = stream.source
            if sampled_part(known.fingerprint) != sampled_part(claim.fingerprint):
                continue
            if claim.content:
                is_same = self._has_content(stream, claim.content)
            elif claim.version:
                is_same = claim.version in known.versions
            else:
                is_same = is_all_sampled(claim.fingerprint) or not known.versions
            if is_same:
                return stream
        return None

    def name_holder(self, claim: FileIdentity) -> Stream | None:
        """Return the stream with the requested name, unless `claim` may be a copy of its file."""
        for stream in self._candidates:
            known, ending = stream.source, self._ending(stream)
            if sampled_part(known.fingerprint) == sampled_part(claim.fingerprint):
                return None
            is_larger = size_in(claim.fingerprint) > size_in(known.fingerprint)
            is_flawed = not ending or ending.problem or (known.content and known.content.holes)
            if known.kind not in ("file", "growing") or not (is_larger or is_flawed):
                return stream
        return None

    def is_in_place(self, source: Source) -> bool:
        """Say whether a stream's file is still where it was, untouched."""
        with suppress(InputError, Unavailable):
            file = locate(source, self._archive)
            if source.versions and not source.upload:
                return version_of(files_of(file)) in source.versions
            return fingerprint(file) == sampled_part(source.fingerprint)
        return False

    def _match(
        self, source: Source, file: MediaFile, is_same: Callable[[Stream, Source, MediaFile], bool]
    ) -> FileMatch:
        same = next((old for old in self._candidates if is_same(old, source, file)), None)
        part = None if same else self._part_of(source, file)
        self._mark_changed(source, file, part or same)
        return FileMatch(source, same, part)

    def _ending(self, stream: Stream) -> Ending | None:
        with suppress(UnreadableRecord):  # One damaged stream must not keep other files out.
            return Recording(self._archive, stream.id).ending()
        return None

    def _with_content_hash(self, source: Source, file: MediaFile) -> Source:
        """Add the content hash and version to a source, reusing a known hash where possible."""
        sampled, files = source.fingerprint, files_of(file)
        version = version_of(files)
        sources = [stream.source for stream in self._streams]
        alike = [old for old in sources if sampled_part(old.fingerprint) == sampled]
        is_large_object = not isinstance(file, Path) and size_in(sampled) > LARGEST_HASHED_OBJECT
        grown = [old for old in sources if old.kind == "growing"]
        if seen := next((known for known in alike + grown if version in known.versions), None):
            content = seen.content
        elif is_large_object and not (source.upload or alike):
            content = None
        else:
            content = content_of(content_chunks(files))
        if not version or (fingerprint(file), version_of(files)) != (sampled, version):
            raise InputError(f"{printable(file)} is being written; index it when it is whole")
        extended = extend_fingerprint(sampled, content_key(content) if content else version)
        versions = source.versions if source.upload else [version]
        identity = {"fingerprint": extended, "content": content, "versions": versions}
        return source.model_copy(update=identity)

    def _is_same(self, stream: Stream, source: Source, file: MediaFile) -> bool:
        known = stream.source
        if known.kind == "growing":
            return self._followed_to_end(stream, source, file)
        if sampled_part(known.fingerprint) != sampled_part(source.fingerprint):
            return False
        if not source.upload and set(source.versions) & set(known.versions):
            return True
        if not (known.content or known.versions or known.upload) and known.path == source.path:
            return True
        return bool(source.content and self._has_content(stream, source.content))

    def _has_content(self, stream: Stream, content: ContentHashes) -> bool:
        known = stream.source
        earlier = known.content
        if not earlier and self.is_in_place(known):
            earlier = content_of(content_chunks(files_of(locate(known, self._archive))))
        # A stream with neither a hash nor a version is known only by its samples.
        return content_key(earlier) == content_key(content) if earlier else not known.versions

    def _followed_to_end(self, stream: Stream, source: Source, file: MediaFile) -> bool:
        """Say whether a stream recorded this file as it grew, up to the file's present end."""
        known = stream.source
        if known.kind != "growing" or not (ending := self._ending(stream)):
            return False
        earlier = ending.content or (known.content if known.versions else None)
        if earlier and source.content:
            return content_key(earlier) == content_key(source.content)
        last = _began_on(stream, file) and Recording(self._archive, stream.id).last()
        return bool(last and (source.duration or 0) <= last.end + _ROUNDING_SECONDS)

    def _part_of(self, source: Source, file: MediaFile) -> Stream | None:
        """Return the stream that was made from this file while it was only partly written."""
        for stream in reversed(self._candidates):
            known = stream.source
            # Skip a stream whose file is known to have been replaced, to save reading this one.
            is_here = source.path in (known.path, finished_name(known.path))
            is_here &= CHANGED not in known.notes
            is_file = known.kind in ("file", "growing")
            if is_file and (is_here or self._name) and self.completes(stream, source, file):
                return stream
        return None

    def completes(self, stream: Stream, source: Source, file: MediaFile) -> bool:
        """Say whether `file` is the completed form of the partial file that `stream` recorded."""
        known, ending = stream.source, self._ending(stream)
        # Zeros in a file that played through are silence or black, and may be an edit.
        is_flawed = not ending or ending.problem is not None
        if earlier := (ending and ending.content) or known.content:
            size = source.content.size if source.content else size_in(source.fingerprint)
            chunks = content_chunks(files_of(file))
            return is_completion_of(chunks, size, earlier, inner_holes=is_flawed)
        if known.kind == "growing":
            return _began_on(stream, file)
        return not playlist_at(file) and _had_samples(file, known.fingerprint)

    def _mark_changed(self, source: Source, file: MediaFile, matched: Stream | None) -> None:
        """Add the note `CHANGED` to streams that were made from other content at this path."""
        for stream in () if source.upload else self._streams:
            known = stream.source
            if known.path != source.path or known.upload or stream is matched:
                continue
            if CHANGED in known.notes or self._is_same(stream, source, file):
                continue
            is_open = _began_on(stream, file) and not self._ending(stream)
            if not (is_open and self.completes(stream, source, file)):
                noted = known.model_copy(update={"notes": [*known.notes, CHANGED]})
                self._catalog.set_source(stream, noted)


def updated_source(stream: Stream, found: Source) -> Source:
    """Return a stream's source, with the hash and version of `found`, an identical file, added."""
    known = stream.source
    versions = list(dict.fromkeys([*found.versions, *known.versions]))[:_VERSIONS_KEPT]
    notes = known.notes
    if found.path == known.path and not found.upload:
        notes = [note for note in notes if note != CHANGED]
        notes += [UNCHECKED] * _may_have_been_edited(stream)
    # A file that grew was hashed only as far as it had got.
    content = found.content if known.kind == "growing" else known.content or found.content
    return known.model_copy(update={"content": content, "versions": versions, "notes": notes})


def _may_have_been_edited(stream: Stream) -> bool:
    known = stream.source
    if known.content or known.versions or is_all_sampled(known.fingerprint):
        return False
    with suppress(OSError):
        return Path(known.path).stat().st_mtime > stream.created.timestamp()
    return False


def _began_on(stream: Stream, file: MediaFile) -> bool:
    """Say whether a stream began on this file while the file was still growing."""
    known = stream.source
    if known.kind != "growing" or not isinstance(file, Path) or known.path != str(file):
        return False
    return growing_fingerprint(file) == known.fingerprint.rstrip(REGROWN_SUFFIX)


def _had_samples(path: MediaFile, earlier: str) -> bool:
    """Say whether `earlier` is the fingerprint of a shorter or zero-padded state of this file."""
    sampled, size = sampled_part(earlier), size_in(earlier)
    with open_file(path) as file:
        try:
            has_grown = size_in(fingerprint_of(file)) > size
            counts = range(1, SAMPLES + has_grown)
            return any(fingerprint_of(file, size, count) == sampled for count in counts)
        except OSError as error:
            raise read_failure(path, error) from error
