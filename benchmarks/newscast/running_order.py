"""The script's format: a cast, and parts made of stories made of shots."""

from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel, ConfigDict

_SCRIPT = Path(__file__).parent / "script"


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Speaker(_Entry):
    name: str
    role: str = ""
    face: float | None = None
    voice: str
    pitch: float = 1.0
    speed: float = 1.0


class Shot(_Entry):
    """One picture and the sound that goes with it.

    The picture is a `card` of text, a still (`show`), a clip (`play`), or else the speaker's face.
    A still or a clip is a path in the shared folder, an @ and a time. The sound is what `who` is
    to `say`, a `passage` of XQuAD, `turns` or `seconds` of a `recording`, or else the clip's own.
    A `bed` goes under speech, and takes the place of a clip's own sound.
    """

    card: list[str] = []
    show: str = ""
    play: str = ""
    strap: bool = False
    who: str = ""
    say: str = ""
    passage: str = ""
    recording: str = ""
    first_word: int = 0
    turns: list[tuple[float, float, int]] = []
    seconds: float = 0
    subtitles: str = ""
    bed: Literal["music", "noise"] | None = None


class Story(_Entry):
    id: str
    half: Literal["dev", "unseen"]
    topic: str
    headline: str = ""
    shots: list[Shot]


class Part(_Entry):
    """A break of adverts, or a programme as far as its next break."""

    id: str
    kind: Literal["programme", "adverts"] = "programme"
    title: str = ""
    card: bool = False
    ticker: list[str] = []
    stories: list[Story]


def cast() -> dict[str, Speaker]:
    entries = yaml.safe_load((_SCRIPT / "cast.yaml").read_bytes())
    return {key: Speaker(**entry) for key, entry in entries.items()}


def parts() -> list[Part]:
    files = sorted(_SCRIPT.glob("[0-9]*.yaml"))
    return [Part(**entry) for file in files for entry in yaml.safe_load(file.read_bytes())]
