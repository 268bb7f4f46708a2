"""Reads a window's speech as lines, each with its words' times and one speaker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby

from longtake.core import ranges
from longtake.core.errors import InputError
from longtake.core.index import Index, Item
from longtake.core.schema.items import SpeechItem
from longtake.core.schema.speech import Word, text_of
from longtake.query.people.finding import PeopleFinder
from longtake.query.people.reader import PeopleReader
from longtake.query.reading.scenes import pages
from longtake.query.reading.windows import Window
from longtake.query.schemas.people import PersonRef
from longtake.query.transcript.speakers import speakers_of

# Stands for a voice that is nobody's, so that its words are not given to a neighbour.
_NOBODY = "?"
# A person's turns are joined across a pause this long, in which someone else may speak.
_INTERJECTION_SECONDS = 1.0


@dataclass(frozen=True)
class SpokenLine:
    """A sentence, or the part of one that one person says."""

    words: list[Word]
    speaker: PersonRef | None
    sentence: Item
    """The index's item for the whole sentence."""
    first_word: int
    """The place in the sentence of the line's first word."""

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def text(self) -> str:
        return text_of(self.words)

    @property
    def speaker_name(self) -> str | None:
        """The speaker's name, or their id while they have none."""
        return (self.speaker.name or self.speaker.id) if self.speaker else None


def spoken_lines(index: Index, window: Window, person: str | None = None) -> Iterator[SpokenLine]:
    """Yield the lines that overlap a window, whole and in time order, with users' corrections.

    `person` is a current id, and keeps only their lines. With people off, no line has a speaker.
    """
    for sentences in pages(index, window.where("speech")):
        yield from lines_of(window, sentences, person)


def lines_of(
    window: Window, sentences: Sequence[Item], person: str | None = None
) -> list[SpokenLine]:
    """Divide these speech items among their speakers, and return the lines in a window."""
    turns, people = _turns_during(window, sentences)
    lines, (since, until) = [], window.span
    for item in sentences:
        words, first = SpeechItem.model_validate(item.body).words, 0
        span = [(item.start, item.end + 1)]
        near = {who: found for who, own in turns.items() if (found := ranges.within(span, own))}
        for speaker, run in groupby(people.get(who) for who in speakers_of(words, near)):
            own = words[first : first + len(list(run))]
            if person is None or (speaker and speaker.id == person):
                lines.append(SpokenLine(own, speaker, item, first))
            first += len(own)
    return [e for e in lines if e.start < until and (e.end > since or e.start >= since)]


def speaker_id(window: Window, person: str | None) -> str | None:
    """Return the current id of a person, given by id or name, whose lines are asked for."""
    if person is None:
        return None
    plan = window.progress.plan
    if not ((plan and plan.voice) or window.progress.done.voices):
        raise InputError(f"{window.stream.name!r} has no speakers; index it with --people")
    return PeopleFinder([window]).find(person, "voice").id


def _turns_during(
    window: Window, sentences: Sequence[Item]
) -> tuple[dict[str, ranges.Ranges], dict[str | None, PersonRef]]:
    """Return each speaker's turns and person, by id. A range's edge does not change a line."""
    if not (sentences and window.progress.done.voices):
        return {}, {}
    start, end = min(item.start for item in sentences), max(item.end for item in sentences)
    around = replace(window, since=max(0, start - 2), until=min(end + 2, window.known_by))
    found = PeopleReader(window.archive).speakers(around)
    spans: dict[str, ranges.Ranges] = {}
    for turn in found:
        spans.setdefault(turn.person.id if turn.person else _NOBODY, []).append(
            (turn.start, turn.end)
        )

    def is_brief(span: ranges.Range) -> bool:
        return span[1] - span[0] <= _INTERJECTION_SECONDS

    brief = ranges.union(filter(is_brief, chain(*spans.values())))
    turns = {
        who: ranges.union([*ranges.minus(ranges.union(own), brief), *filter(is_brief, own)])
        for who, own in spans.items()
    }
    return turns, {turn.person.id: turn.person for turn in found if turn.person}
