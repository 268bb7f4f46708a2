"""What the steps of READ pass to each other."""

from dataclasses import dataclass, field

from longtake.core.schema.streams import Box
from longtake.indexer.stages.ocr.pixels import Grey

_WELL_READ = 0.9


@dataclass(frozen=True)
class Line:
    text: str
    confidence: float
    box: Box
    contrast: float
    pixels: Grey = field(compare=False, repr=False)
    rise: float = 0
    """How far it has rolled since the glance before."""
    tries: int = 1
    is_partial: bool = False
    """It has lettering that could not be read."""

    @property
    def is_well_read(self) -> bool:
        return self.confidence >= _WELL_READ

    @property
    def is_wording(self) -> bool:
        return self.is_well_read and len(self.text) > 2


@dataclass(frozen=True)
class Page:
    """The lines of one glance."""

    time: float
    until: float
    aspect: float
    lines: list[Line]
    partial: list[Line] = field(default_factory=list)
    """Those with lettering that could not be read, even if they gave no words."""
    follows_a_cut: bool = False
    is_skimmed: bool = False
    is_cut_short: bool = False
    """The window's allowance ran out before its last line."""

    @property
    def last_moment(self) -> float:
        return round(self.until - 0.001, 3)
