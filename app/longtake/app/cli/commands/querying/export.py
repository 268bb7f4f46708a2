from pathlib import Path
from typing import Annotated, cast

import typer

from longtake.app.cli.shared.session import AsOf, Since, Speaker, StreamName, Until, open_library
from longtake.app.cli.shared.terminal import notify
from longtake.core import ranges
from longtake.query.schemas.coverage import Coverage
from longtake.query.schemas.export import WORD_FORMATS, Words


def export(
    context: typer.Context,
    stream: StreamName,
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="FILE", help="An .mp4, .srt, .vtt, .txt, .csv or .jsonl."
        ),
    ],
    since: Since = None,
    until: Until = None,
    as_of: AsOf = None,
    what: Annotated[
        str | None,
        typer.Option(metavar="WORDS", help="For .srt, .vtt, .txt: speech (default) or captions."),
    ] = None,
    speaker: Speaker = None,
) -> None:
    """Write a stream or a range as video, subtitles, text, or a table of scenes."""
    with open_library(context) as library:
        words = cast("Words | None", what)
        library.export(
            stream, output, since=since, until=until, as_of=as_of, what=words, speaker=speaker
        )
        form = output.suffix.lower().removeprefix(".")
        if form == "mp4":
            return
        coverage = library.stream(stream).coverage
    if not _is_fully_indexed(coverage, (what or "speech") if form in WORD_FORMATS else None):
        notify(f"{stream} is not fully indexed, so {output} holds only what is known so far")
        for remark in coverage.remarks:
            notify(remark)


def _is_fully_indexed(coverage: Coverage, words: str | None) -> bool:
    """Say whether a stream has all its `words` (speech or captions). If None, check all stages."""
    if not words:
        return coverage.complete and not (coverage.failed or coverage.skipped)
    done = coverage.heard if words == "speech" else coverage.captioned + coverage.sound_only
    lacks_a_track = words == "speech" and any(note.kind == "sound_track" for note in coverage.notes)
    lacking = ranges.minus(coverage.recorded, ranges.union(done))
    return coverage.complete and not (lacking or lacks_a_track)
