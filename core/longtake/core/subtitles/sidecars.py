"""Finds and reads sidecars: the subtitle files that lie beside a video."""

import os
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from unicodedata import normalize

from longtake.core.errors import InputError
from longtake.core.schema.base import Note
from longtake.core.schema.clips import Cue
from longtake.core.schema.streams import Sidecar
from longtake.core.storage.buckets import StoredFile
from longtake.core.subtitles.parsing import (
    MAX_SUBTITLE_BYTES,
    decode_subtitles,
    parse_subtitles,
    without_repeated_text,
)
from longtake.core.subtitles.spoken import NOT_SPEECH, speech_cues
from longtake.core.text.languages import tagged_language
from longtake.core.text.stream_names import printable, read_failure

_SUFFIXES = (".srt", ".vtt")
_UNREAD_SUFFIXES = (".ass", ".dfxp", ".sbv", ".scc", ".smi", ".ssa", ".sub", ".sup", ".ttml")
_MAX_NAMED = 3
_KINDS = {"captions", "cc", "default", "sdh", "subs", "subtitles", "und"}

File = Path | StoredFile


class _UnreadableFile(Exception):
    """A subtitle file cannot be read. The message is worded to be put after the file's name."""


@dataclass(frozen=True)
class SubtitleFile:
    name: str
    content: bytes
    language: str | None = None

    @property
    def record(self) -> Sidecar:
        digest = sha256(self.content).hexdigest()
        return Sidecar(name=self.name, digest=digest, language=self.language)

    def cues(self, shown_as: object) -> list[Cue]:
        """Parse the file's cues, and raise an `InputError` at the first flaw in it."""

        def refuse(flaw: str, line: int | None) -> None:
            place = f" at line {line}" if line else ""
            raise InputError(f"{printable(shown_as)} {flaw}{place}; correct it")

        return _without_repeats(parse_subtitles(decode_subtitles(self.content), refuse))

    def read(self, shown_as: str) -> tuple[list[Cue], list[Note]]:
        """Return the cues that can be read and are speech, and notes of what was left out."""
        flaws: dict[str, list[int | None]] = {}
        text = decode_subtitles(self.content)
        if len(self.content) >= MAX_SUBTITLE_BYTES:
            text = text[: text.rfind("\n") + 1]
            flaws[f"has more than the {MAX_SUBTITLE_BYTES // 10**6} MB that are read"] = [None]
        cues = parse_subtitles(text, lambda flaw, line: flaws.setdefault(flaw, []).append(line))
        speech = speech_cues(cues)
        outcome = "part of it is left out" if cues else "it is left out"
        notes = [
            _note(f"{shown_as} {flaw}{_line_numbers(lines)}, so {outcome}")
            for flaw, lines in flaws.items()
        ]
        return _without_repeats(speech), notes + [NOT_SPEECH] * (len(speech) < len(cues))


def find_sidecar(
    video: File,
    sound_language: Callable[[], str | None],
    *,
    needed: bool,
    permit: Callable[[str], object] = str,
    on_note: Callable[[Note], None] = lambda _: None,
) -> SubtitleFile | None:
    """Return the subtitle file that suits a video best, and tell `on_note` of those left out.

    `permit` is called with each file's path, and may raise `InputError` to forbid it. That error is
    raised again only if subtitles are `needed`.
    """
    try:
        offered = _candidates(video)
    except PermissionError:
        on_note(_note("its folder cannot be listed, so no subtitle file was looked for"))
        return None
    languages = {name: code for name, code in offered.items() if name.lower().endswith(_SUFFIXES)}
    said = sound_language() if len(languages) > 1 else None

    def rank(name: str) -> tuple[bool, bool, bool, int, str]:
        language = languages[name]
        is_spoken = said is not None and language == said
        return not is_spoken, language is not None, language != "en", len(name), name

    untried = sorted(languages, key=rank)
    found = None
    while untried and not found:
        name = untried.pop(0)
        if _is_permitted(place := sibling_file(video, name), permit, needed=needed):
            found = _read_if_usable(place, name, languages[name], on_note)
    unread = sorted(offered.keys() - languages.keys())
    for names, why in ((untried, "only one is read"), (unread, "only SRT and WebVTT are read")):
        covered = (None, found.language) if found else ()
        if others := [name for name in names if offered[name] not in covered]:
            more = f" and {len(others) - _MAX_NAMED} more" * (len(others) > _MAX_NAMED)
            listed = ", ".join(others[:_MAX_NAMED]) + more
            on_note(_note(f"the subtitles in {listed} are left out, since {why}"))
    return found


def recorded_cues(video: File, sidecar: Sidecar) -> tuple[list[Cue], list[Note]]:
    """Return the cues and notes of a stream's subtitle file. Raise if it changed since adding."""
    place = sibling_file(video, sidecar.name)
    try:
        file = SubtitleFile(sidecar.name, _read(place))
    except _UnreadableFile as error:
        raise InputError(
            f"{printable(place)} {error}; restore it, or index the video again"
        ) from None
    if file.record.digest != sidecar.digest:
        raise InputError(f"{printable(place)} has changed; index the video again to go on")
    # An upload's sidecar is stored under a name that its user never saw.
    cues, notes = file.read(file.name if "." in file.name else "the subtitle file")
    return [cue.model_copy(update={"language": sidecar.language}) for cue in cues], notes


def sibling_file(video: File, name: str) -> File:
    if isinstance(video, Path):
        return video.with_name(name)
    key, shown = (posixpath.join(posixpath.dirname(p), name) for p in (video.key, video.shown_as))
    return StoredFile(video.store, key, shown)


def _candidates(video: File) -> dict[str, str | None]:
    """Map the name of each of the video's subtitle files to the language in that name, if any."""
    own = video.name if isinstance(video, Path) else posixpath.basename(video.key)
    stem = posixpath.splitext(own)[0]
    prefix = _normalised(stem) + "."
    names = [name for name in _names_in_folder(video, stem) if _normalised(name).startswith(prefix)]
    # film.fr.srt is not film.mp4's if there is a film.fr.mp4.
    others = {
        _normalised(posixpath.splitext(name)[0])
        for name in names
        if name.lower().endswith(posixpath.splitext(own)[1].lower())
    } - {_normalised(stem), _normalised(own)}
    found: dict[str, str | None] = {}
    for name in names:
        base, suffix = posixpath.splitext(_normalised(name))
        tags = f"{base}.".removeprefix(f"{_normalised(own)}.").removeprefix(prefix).split(".")[:-1]
        languages = [tagged_language(tag) for tag in tags if tag not in _KINDS]
        is_subtitles = suffix in _SUFFIXES + _UNREAD_SUFFIXES
        if is_subtitles and all(languages) and base not in others and name.isprintable():
            found[name] = next(iter(languages), None)
    return found


def _names_in_folder(video: File, stem: str) -> list[str]:
    try:
        if isinstance(video, Path):
            return os.listdir(video.parent)  # noqa: PTH208  A Path for each name is slow.
        spellings = {stem, stem.lower(), stem.upper(), stem.capitalize()}
        return [name for spelling in spellings for name in video.neighbours(f"{spelling}.")]
    except PermissionError:
        raise
    except OSError as error:
        raise read_failure(video, error) from error


def _is_permitted(place: File, permit: Callable[[str], object], *, needed: bool) -> bool:
    try:
        permit(str(place))
    except InputError as error:
        if needed:
            raise type(error)(
                f"{printable(place)} cannot be used: {error}, or move it away"
            ) from None
        return False
    return True


def _read_if_usable(
    place: File, name: str, language: str | None, on_note: Callable[[Note], None]
) -> SubtitleFile | None:
    try:
        file = SubtitleFile(name, _read(place), language)
    except _UnreadableFile as error:
        on_note(_note(f"{name} {error}, so it is left out"))
        return None
    cues, notes = file.read(name)
    if cues:
        return file  # Its notes go into the clips, with its cues.
    for note in notes:
        on_note(note)
    return None


def _read(place: File) -> bytes:
    if isinstance(place, Path) and not os.path.isfile(place):  # noqa: PTH113  A pipe would block.
        raise _UnreadableFile("is missing, or is not a regular file")
    try:
        with place.open("rb") if isinstance(place, Path) else place.open() as file:
            return file.read(MAX_SUBTITLE_BYTES)
    except (PermissionError, FileNotFoundError) as error:
        raise _UnreadableFile(f"cannot be read ({error.strerror})") from error
    except OSError as error:
        raise read_failure(place, error) from error


def _without_repeats(cues: list[Cue]) -> list[Cue]:
    return list(filter(None, map(without_repeated_text, cues, [None, *cues])))


def _line_numbers(lines: list[int | None]) -> str:
    more = f" and {len(lines) - 1:,} more" * (len(lines) > 1)
    return f" (at line {lines[0]}{more})" if lines[0] else ""


def _note(text: str) -> Note:
    return Note(kind="subtitles", text=text)


def _normalised(name: str) -> str:
    return normalize("NFC", name).lower()
