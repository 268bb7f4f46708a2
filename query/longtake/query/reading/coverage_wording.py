"""Writes the summary and remarks of a coverage, which the terminal, the page and MCP all show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from longtake.core import ranges
from longtake.core.ranges import Ranges
from longtake.core.schema.base import Note
from longtake.core.stages import BY_SIGNAL, READ, STAGES, VOICE, StageSignal
from longtake.core.text.times import clock, clock_ranges
from longtake.query.schemas.coverage import Coverage
from longtake.query.schemas.streams import State

_HARMLESS_NOTES = ("clock", "subtitles")
_STATES: dict[State, str] = {
    "indexing": "Indexing goes on, so there may be more later",
    "waiting": "Indexing is waiting",
    "stopped": "Indexing is stopped, and the rest waits until it is resumed",
    "failed": "The stream has failed",
}


@dataclass(frozen=True)
class Situation:
    """The facts about a stream and a request that a coverage's summary and remarks depend on."""

    since: float
    until: float
    signals: Sequence[StageSignal]
    recorded_until: float
    is_all_recorded: bool
    state: State | None
    """The stream's state, or None if it is not known."""
    cause: str | None
    problem: str | None
    notice: str | None
    """A warning of what a new or shorter retention limit is about to delete."""
    as_of: float | None
    was_live: bool


def describe(coverage: Coverage, situation: Situation) -> Coverage:
    """Return the coverage with `summary`, `remarks` and `whole` filled in for one request."""
    asked = _Remarks(coverage, situation)
    missing = [*asked.unfinished(), *asked.switched_off(), *asked.lost(), *asked.left_out()]
    remarks = [_sentence(text) for text in (*missing, *asked.asides())]
    if asked.part("recorded"):
        names = [stage.coverage for stage in STAGES if asked.uses(stage.signal)]
        stages = (f"{name} {asked.shown(name)}" for name in names)
        extent = f"is {'partial' if missing else 'complete'}: {'; '.join(stages)}"
    else:
        extent = f"is empty: {asked.why_empty()}"
    summary = f"Coverage of {coverage.stream} {extent}"
    return coverage.model_copy(
        update={"whole": not missing, "summary": summary, "remarks": remarks}
    )


@dataclass(frozen=True)
class _Remarks:
    """Yields the remarks about the range and signals that one request asked for."""

    coverage: Coverage
    situation: Situation

    def uses(self, signal: StageSignal) -> bool:
        return signal in self.situation.signals

    def part(self, name: str) -> Ranges:
        return ranges.remove(getattr(self.coverage, name), 0, self.situation.since)

    def shown(self, name: str) -> str:
        return clock_ranges(self.part(name))

    def why_empty(self) -> str:
        situation = self.situation
        if situation.state == "failed" and not situation.recorded_until:
            return "none of it can be read"
        if not situation.recorded_until:
            return "nothing is recorded"
        if situation.since >= situation.recorded_until:
            ends = "ends at" if situation.is_all_recorded else "is recorded up to"
            # A start such as 18:30:00 may have been meant by the wall clock.
            is_of_day = situation.was_live and situation.recorded_until < situation.since < 86400
            hint = "; a time of day needs its date" if is_of_day else ""
            return f"the stream {ends} {clock(situation.recorded_until)}, before this range{hint}"
        return "this range has expired" if self.part("expired") else "this range is not recorded"

    def unfinished(self) -> Iterator[str]:
        situation = self.situation
        is_to_come = not situation.is_all_recorded and situation.until > situation.recorded_until
        is_behind = any(map(self._undone, set(situation.signals) - set(self.coverage.off)))
        if is_behind and situation.as_of is not None:
            yield f"Only what was known at {clock(situation.as_of)} is used"
        if situation.state == "failed" or (
            not self.coverage.complete and (is_to_come or is_behind)
        ):
            state = _STATES.get(situation.state or "done", "Indexing is not finished")
            if situation.state == "stopped" and not is_behind:
                end = clock(situation.recorded_until)
                state = f"It is stopped, and nothing after {end} is recorded"
            yield f"{state}: {situation.cause}" if situation.cause else state

    def switched_off(self) -> Iterator[str]:
        for signal in self.coverage.off:
            if self.uses(signal) and (self._undone(signal) or not self.coverage.complete):
                stage = BY_SIGNAL[signal]
                verb = "are" if stage.title_is_plural else "is"
                where = "all of this stream" if self.part(stage.coverage) else "this stream"
                option = f"{stage.title} (OCR)" if stage is READ else stage.title
                remedy = f"add the same source again with {option} on"
                remedy = "`longtake recognise` indexes them" if stage.opt_in else remedy
                yield f"{stage.title} {verb} not indexed for {where}; {remedy}"

    def lost(self) -> Iterator[str]:
        if self.part("gaps"):
            yield f"Nothing was recorded in {self.shown('gaps')}"
        lacking: Ranges = []
        for signal in self.situation.signals:
            lacks, stage = self._lacks(signal), BY_SIGNAL[signal]
            if stage is VOICE and signal not in self.coverage.off and (late := self._late(lacks)):
                yield f"Voices are not indexed in {clock_ranges(late)}, as video has expired"
                lacks = ranges.minus(lacks, late)
            lacking = ranges.union([*lacking, *lacks])
        for name, verb in (("skipped", "skipped"), ("failed", "failed on")):
            if spans := ranges.within(self.part(name), lacking):
                yield f"Indexing {verb} {clock_ranges(spans)}; a retry takes it up"
        if self.uses("speech") and self.part("wordless"):
            yield f"A voice gave no words in {self.shown('wordless')}"
        if self.uses("text") and self.part("unread"):
            yield f"Text was seen and could not be read in {self.shown('unread')}"
        if gone := ranges.minus(
            self.part("expired"), ranges.union(self.coverage.recorded + self.coverage.gaps)
        ):
            yield f"Everything of {clock_ranges(gone)} has expired"
        if self.situation.problem and self.situation.problem != self.situation.cause:
            yield self.situation.problem

    def left_out(self) -> Iterator[str]:
        return (note.text for note in self._notes() if note.kind not in _HARMLESS_NOTES)

    def asides(self) -> Iterator[str]:
        """Yield remarks that are worth knowing, but do not mean that a result is incomplete."""
        if self.situation.notice:
            yield self.situation.notice
        if self.part("sound_only"):
            yield f"There is only sound in {self.shown('sound_only')}"
        if kept := ranges.within(self.part("expired"), self.coverage.recorded):
            yield f"The video of {clock_ranges(kept)} has expired; its keyframes and words are kept"
        yield from (note.text for note in self._notes() if note.kind in _HARMLESS_NOTES)

    def _notes(self) -> Iterator[Note]:
        for note in self.coverage.notes:
            if note.kind in ("sound_track", "subtitles") and not self.uses("speech"):
                continue
            if note.kind != "picture_track" or set(self.situation.signals) != {"speech"}:
                yield note

    def _lacks(self, signal: StageSignal) -> Ranges:
        """Return the footage in the range that this signal's stage has no result for."""
        stage = BY_SIGNAL[signal]
        names = (stage.coverage, stage.missed, "sound_only" if stage.needs_picture else "")
        dealt_with = (span for name in names if name for span in self.part(name))
        return ranges.minus(self.part("recorded"), ranges.union(dealt_with))

    def _late(self, lacks: Ranges) -> Ranges:
        """Return the ranges that VOICE skipped because their video had begun to expire."""
        expired = self.coverage.expired[-1][1] if self.coverage.expired else 0
        return [span for span in ranges.within(lacks, self.part("skipped")) if span[0] < expired]

    def _undone(self, signal: StageSignal) -> Ranges:
        given_up = ranges.union(self.coverage.skipped + self.coverage.failed)
        return ranges.minus(self._lacks(signal), given_up)


def _sentence(text: str) -> str:
    # A first word with non-letters is a file name or an address, so its case is kept.
    is_word = text.partition(" ")[0].rstrip(",;:").isalpha()
    return f"{text[0].upper() if is_word else text[0]}{text[1:].removesuffix('.')}."
