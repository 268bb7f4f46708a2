"""Lays the script's shots end to end, and notes when each sentence, shot and story falls."""

import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from benchmarks.newscast import pictures, sound, xquad
from benchmarks.newscast.pictures import FPS
from benchmarks.newscast.running_order import Part, Shot, Story, cast
from benchmarks.newscast.voices import RATE, Samples, speak
from benchmarks.support.labels import Row, rows_of

_PAUSE = 0.3
_TITLE_SECONDS = 4
_BEDS = {"music": sound.music, "noise": sound.noise}
_BED_LEVEL = 0.022  # About 12 dB below the voices.
_MUSIC_LEVEL = 0.08
_CUE = re.compile(r"(\d\d):(\d\d):([\d.]+) --> (\d\d):(\d\d):([\d.]+).*\n((?:.+\n?)+)")


class Timeline:
    """Writes frames into `scratch` and samples into `track`, and keeps their true times."""

    def __init__(
        self, shared: Path, passages: Path, speech: Path, scratch: Path, track: BinaryIO
    ) -> None:
        self._shared, self._passages, self._speech = shared, passages, speech
        self._scratch, self._track = scratch, track
        self._cast = cast()
        self._ticks = 0
        self.frames: list[tuple[Path, float]] = []
        self.script: list[Row] = []
        self.shots: list[Row] = []
        self.outline: list[Row] = []

    @property
    def now(self) -> float:
        return self._ticks / FPS

    def add(self, part: Part) -> None:
        row: Row = {"kind": part.kind, "id": part.id, "title": part.title, "start": self.now}
        self.outline.append(row)
        if part.card:
            title = Shot(card=[part.title], seconds=_TITLE_SECONDS, bed="music")
            self._write(title, sound.silence(_TITLE_SECONDS), pictures.overlay([], False))
        if part.ticker:
            row |= {"ticker": part.ticker, "ticker_start": self.now}
        for story in part.stories:
            self._add_story(part, story)
        row["end"] = self.now

    def _add_story(self, part: Part, story: Story) -> None:
        start, said = self.now, list[Row]()
        for number, shot in enumerate(story.shots, 1):
            strap = [story.headline.upper()] if story.headline else []
            if shot.strap:
                strap = [self._cast[shot.who].name, self._cast[shot.who].role]
            samples, rows = self._sound(shot)
            said += (
                row | {edge: round(self.now + row[edge], 2) for edge in ("start", "end")}
                for row in rows
            )
            shown = {"story": story.id, "number": number, "start": self.now}
            self._write(shot, samples, pictures.overlay(strap, bool(part.ticker)))
            picture = shot.play or shot.show or ("card" if shot.card else self._cast[shot.who].name)
            self.shots.append(
                shown | {"end": self.now, "picture": picture, "text": [*shot.card, *strap]}
            )
        self.script += ({"story": story.id, "number": n, **row} for n, row in enumerate(said, 1))
        self.outline.append(
            {"kind": "advert" if part.kind == "adverts" else "story", "part": part.id}
            | story.model_dump(include={"id", "half", "topic"})
            | {"start": start, "end": self.now}
        )

    def _sound(self, shot: Shot) -> tuple[Samples, list[Row]]:
        """Return a shot's sound and its sentences, timed from the shot's start."""
        if shot.who:
            return _joined(self._spoken(shot))
        if shot.turns:
            return _joined(self._turns(shot))
        if shot.recording:
            return sound.recorded(self._shared / shot.recording, 0, shot.seconds), []
        if shot.bed or not shot.play:
            return sound.silence(shot.seconds), []
        path, start = self._source(shot.play)
        cues = _cues(self._shared / shot.subtitles, start) if shot.subtitles else []
        heard = [cue for cue in cues if cue["start"] >= 0 and cue["end"] <= shot.seconds]
        return sound.recorded(path, start, shot.seconds), heard

    def _spoken(self, shot: Shot) -> Iterator[tuple[Samples, Row]]:
        who = self._cast[shot.who]
        text = xquad.passage(self._passages, shot.passage) if shot.passage else shot.say
        for sentence in xquad.sentences(text):
            row = {"text": sentence, "speaker": who.name, "language": "en"}
            samples = speak(sentence, who.voice, who.pitch, who.speed, self._speech)
            yield samples, row | {"source": shot.passage or "script"}

    def _turns(self, shot: Shot) -> Iterator[tuple[Samples, Row]]:
        path = self._shared / shot.recording
        (label,) = (row for row in rows_of(path.parent, "transcripts") if row["file"] == path.name)
        words, first = label["text"].split(), shot.first_word
        for start, end, last in shot.turns:
            row = {"text": " ".join(words[first : last + 1]), "speaker": None}
            samples = sound.recorded(path, start, end - start)
            yield samples, row | {"language": label["language"], "source": shot.recording}
            first = last + 1

    def _source(self, reference: str) -> tuple[Path, float]:
        name, _, time = reference.partition("@")
        return self._shared / name, float(time)

    def _pictures(self, shot: Shot, ticks: int) -> Iterable[Image.Image]:
        if shot.card:
            return [pictures.card(shot.card)]
        if shot.play:
            return pictures.frames(*self._source(shot.play), ticks)
        still = shot.show or f"people/portraits_1.mp4@{self._cast[shot.who].face}"
        frames = pictures.frames(*self._source(still), 1)
        return map(pictures.in_studio, frames) if "portraits" in still else frames

    def _write(self, shot: Shot, samples: Samples, overlay: Image.Image) -> None:
        ticks = math.ceil(len(samples) * FPS / RATE)
        samples = np.pad(samples, (0, ticks * RATE // FPS - len(samples)))
        if shot.bed:
            level = _BED_LEVEL if shot.who else _MUSIC_LEVEL
            samples += _BEDS[shot.bed](len(samples), level, len(self.shots))
        self._track.write(samples.tobytes())
        paths = []
        for number, image in enumerate(self._pictures(shot, ticks)):
            image.paste(overlay, mask=overlay)
            paths.append(self._scratch / f"{self._ticks + number}.jpg")
            image.save(paths[-1], quality=92)
        # The last frame is held to the shot's end.
        self.frames += [(path, 1 / FPS) for path in paths[:-1]]
        self.frames.append((paths[-1], (ticks - len(paths) + 1) / FPS))
        self._ticks += ticks


def _joined(sentences: Iterable[tuple[Samples, Row]]) -> tuple[Samples, list[Row]]:
    pieces, rows = [sound.silence(_PAUSE / 2)], []
    for samples, row in sentences:
        start = sum(map(len, pieces)) / RATE
        rows.append({"start": start, "end": start + len(samples) / RATE, **row})
        pieces += [samples, sound.silence(_PAUSE)]
    return np.concatenate(pieces), rows


def _cues(path: Path, origin: float) -> list[Row]:
    def seconds(hours: str, minutes: str, rest: str) -> float:
        return 3600 * int(hours) + 60 * int(minutes) + float(rest) - origin

    return [
        {"start": seconds(*cue[:3]), "end": seconds(*cue[3:6]), "text": " ".join(cue[6].split())}
        | {"speaker": None, "language": "en", "source": path.name}
        for cue in _CUE.findall(path.read_text(encoding="utf-8"))
    ]
