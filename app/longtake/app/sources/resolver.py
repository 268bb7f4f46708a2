"""Turns a request's path, URL or upload into a probed `Source`."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path, PureWindowsPath
from uuid import uuid4

from longtake.app.sources.identity import CHANGED, FileMatch, FileMatcher, updated_source
from longtake.core.errors import InputError, NotFound
from longtake.core.media.fingerprints import FileIdentity
from longtake.core.schema.base import Note
from longtake.core.schema.streams import Address, Sidecar, Source, Stream
from longtake.core.storage.archive import Archive
from longtake.core.storage.catalog import Catalog, name_taken_error
from longtake.core.storage.recording import Recording
from longtake.core.storage.uploads import UPLOADS, store_upload
from longtake.core.subtitles.sidecars import SubtitleFile, recorded_cues
from longtake.core.telemetry.logs import log
from longtake.core.text import urls
from longtake.core.text.languages import tagged_language
from longtake.core.text.stream_names import printable
from longtake.ingest.live import detection
from longtake.ingest.live.local import is_growing
from longtake.ingest.sources.probing import locate, probe, sidecar_of
from longtake.query.schemas.streams import KNOWN_FILE, IndexOptions, IndexRequest, UploadRequest

PathCheck = Callable[[str], object]
"""A function that takes a path, and raises if the caller is not allowed to index that file."""


class SourceResolver:
    """Probes sources and matches them with existing streams.

    A source that should resume a stream is given that stream's fingerprint.
    """

    def __init__(self, archive: Archive, stall_seconds: float) -> None:
        self._stall_seconds = stall_seconds
        self._archive = archive
        self._catalog = Catalog(archive)

    def resolve(self, request: IndexRequest, hosts: list[str] | None, permit: PathCheck) -> Source:
        """Probe a request's path or URL. A URL may lead only to `hosts`, unless that is None."""
        return _with_chosen_tracks(self._from_location(request, hosts, permit), request)

    def resolve_upload(self, request: UploadRequest, content: Iterator[bytes]) -> Source:
        head, video = _split(content, request.subtitle_bytes)
        subtitles = SubtitleFile(uuid4().hex, head, tagged_language(request.subtitle_language))
        cues, flaws = subtitles.read("the subtitle file")
        notes = [] if cues else flaws  # If the file is used, the clips carry its flaws.
        if request.subtitle_note:
            notes.append(Note(kind="subtitles", text=printable(request.subtitle_note)))
        source = self._from_content(
            request.filename, video, request, subtitles if cues else None, request.version, notes
        )
        return _with_chosen_tracks(source, request)

    def _from_location(
        self, request: IndexRequest, hosts: list[str] | None, permit: PathCheck
    ) -> Source:
        place = request.source
        if request.headers and not place.lower().startswith(("http://", "https://")):
            raise InputError("only an HTTP source takes headers; put a login in the URL")
        if urls.is_url(place):
            urls.check_headers(request.headers)
            return detection.source_at(
                Address(url=place, headers=request.headers, hosts=hosts),
                request.audio_track,
                live=request.live,
                stall_seconds=self._stall_seconds,
                download=partial(self._from_content, request=request),
                programme=request.programme,
            )
        if place.startswith(KNOWN_FILE):
            return self._from_claim(FileIdentity.parse(place.removeprefix(KNOWN_FILE)), request)
        if os.path.isfile(place):  # noqa: PTH113  pathlib's raises on a folder that is closed to us.
            return self._from_local_file(Path(place).absolute(), request, permit)
        with suppress(OSError):
            if Path(place).is_fifo():
                return detection.piped(Path(place).absolute())
        source = probe(place, request.audio_track, request.programme)
        if request.live:
            raise InputError("an s3:// object cannot be live; use --realtime to play it as if")
        matcher = FileMatcher(self._archive, request.name)
        return self._from_finished_file(source, matcher, request, permit)

    def _from_local_file(self, path: Path, request: IndexRequest, permit: PathCheck) -> Source:
        track, programme = request.audio_track, request.programme
        is_live = is_growing(path) if request.live is None else request.live
        matcher = FileMatcher(self._archive, request.name)
        followed = matcher.open_recording(path) if request.live is not False else None
        if is_live and followed:
            return followed.source
        if is_live:
            source = detection.growing(path, track, self._stall_seconds, programme=programme)
            match = matcher.match_growing(source, path)
            return self._from_match(match, matcher, None, request)
        source = probe(path, track, programme)
        # Resume a stream that followed this file as it grew, unless that would miss its subtitles.
        is_begun = followed and Recording(self._archive, followed.id).count()
        if followed and is_begun and matcher.completes(followed, source, path):
            sidecar, _ = _sidecar(source, followed, request, permit)
            if not (sidecar and request.speech):
                return followed.source
        return self._from_finished_file(source, matcher, request, permit)

    def _from_finished_file(
        self, source: Source, matcher: FileMatcher, request: IndexOptions, permit: PathCheck
    ) -> Source:
        match = matcher.match_finished(source, locate(source, self._archive))
        sidecar, notes = _sidecar(source, match.same or match.part, request, permit)
        return self._from_match(match, matcher, sidecar, request, notes)

    def _from_match(
        self,
        match: FileMatch,
        matcher: FileMatcher,
        sidecar: Sidecar | None,
        request: IndexOptions,
        notes: Sequence[Note] = (),
    ) -> Source:
        """Build the `Source` that makes a matched file create, resume or replace a stream."""
        found = match.source.model_copy(
            update={"sidecar": sidecar, "notes": [*match.source.notes, *notes]}
        )
        if not (known := match.same):
            return found.model_copy(update={"replaces": match.part and match.part.id})
        stored, recording = updated_source(known, found), Recording(self._archive, known.id)
        is_elsewhere = found.path != stored.path and not (found.upload or stored.upload)
        has_moved = is_elsewhere and not matcher.is_in_place(known.source)
        is_here = has_moved or found.path == stored.path
        if sidecar and _wants_subtitles(known, request, sidecar.digest) and recording.count():
            # Two copies with different subtitles must not replace each other in turn.
            if is_here or not stored.sidecar:
                return found.model_copy(update={"replaces": known.id})
            cause = "it has the subtitles of another copy; to index this one, choose another name"
            log.warning("subtitles_left_out", stream=known.name, cause=cause)
        if not self._catalog.has_ended(known):
            kept = {"fingerprint": stored.fingerprint, "versions": stored.versions}
            return found.model_copy(update=kept | {"notes": stored.notes} if is_here else kept)
        if has_moved and stored.kind == "file":
            unchanged = [note for note in stored.notes if note != CHANGED]
            return stored.model_copy(update={"path": found.path, "notes": unchanged})
        return stored

    def _from_claim(self, claim: FileIdentity, request: IndexRequest) -> Source:
        """Find a client's file in the library by the hashes that it sent, or raise `NotFound`."""
        matcher = FileMatcher(self._archive, request.name)
        known = matcher.match_claim(claim)
        can_resume = known and self._can_resume(known, matcher)
        if known and can_resume and not _wants_subtitles(known, request, claim.subtitles):
            claimed = {"path": "", "content": claim.content, "versions": [claim.version]}
            found = known.source.model_copy(update=claimed)
            return updated_source(known, found) if claim.version else known.source
        # Refuse the name now, before the client uploads the file for nothing.
        if request.name is not None and not known and (holder := matcher.name_holder(claim)):
            raise name_taken_error(holder.name)
        raise NotFound("the library does not have that file; upload it")

    def _from_content(
        self,
        filename: str,
        content: Iterator[bytes],
        request: IndexOptions,
        subtitles: SubtitleFile | None = None,
        version: str | None = None,
        notes: Sequence[Note] = (),
    ) -> Source:
        """Store and probe an upload or a download. Delete it if it is bad, or a needless copy."""
        key = f"{UPLOADS}/{uuid4().hex}"
        # Either kind of slash ends a folder, since the client may be on any system.
        name = PureWindowsPath(filename).name or "upload"
        sidecar = subtitles.record if subtitles else None
        upload = Source(path=name, upload=key, sidecar=sidecar, fingerprint="", duration=None)
        source = None
        try:
            store_upload(self._archive, key, self._checking_room(content))
            if subtitles:
                self._archive.replace(f"{UPLOADS}/{subtitles.name}", subtitles.content)
            file = locate(upload, self._archive)
            found = probe(file, request.audio_track, request.programme).model_copy(
                update={"upload": key, "versions": [version] if version else []}
            )
            matcher = FileMatcher(self._archive, request.name)
            match = matcher.match_finished(found, file)
            source = self._from_match(match, matcher, sidecar, request, notes)
        finally:
            if not source or source.upload != key:
                self._catalog.discard_upload(upload)
        return source

    def _checking_room(self, content: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in content:
            self._archive.check_room()
            yield chunk

    def _can_resume(self, stream: Stream, matcher: FileMatcher) -> bool:
        if self._catalog.has_ended(stream):
            return True
        try:
            if stream.source.sidecar:
                recorded_cues(locate(stream.source, self._archive), stream.source.sidecar)
        except InputError:
            return False
        return matcher.is_in_place(stream.source)


def _with_chosen_tracks(source: Source, request: IndexOptions) -> Source:
    return source.model_copy(update=request.model_dump(include={"audio_track", "programme"}))


def _sidecar(
    source: Source, known: Stream | None, request: IndexOptions, permit: PathCheck
) -> tuple[Sidecar | None, list[Note]]:
    """Return the subtitle file beside a source, and notes on any that are left out."""
    if known:  # The sound track's language picks the file, and a stream keeps its track.
        track = source.audio_track or known.source.audio_track
        programme = source.programme or known.source.programme
        source = source.model_copy(update={"audio_track": track, "programme": programme})
    notes: list[Note] = []
    return sidecar_of(source, needed=request.speech, permit=permit, on_note=notes.append), notes


def _wants_subtitles(stream: Stream, request: IndexOptions, digest: str | None) -> bool:
    """Say whether a request brings a subtitle file that the stream lacks, and would use it."""
    stored = stream.source.sidecar
    return bool(request.speech and digest and (not stored or stored.digest != digest))


def _split(content: Iterator[bytes], size: int) -> tuple[bytes, Iterator[bytes]]:
    head = bytearray()
    while len(head) < size and (chunk := next(content, b"")):
        head += chunk
    return bytes(head[:size]), filter(None, chain([bytes(head[size:])], content))
