"""Lists a person's shots or a speaker's turns as hits, for a search that has no text."""

import re
from dataclasses import replace

from longtake.core import ranges
from longtake.core.errors import InputError
from longtake.core.index import Index
from longtake.core.schema.speech import text_of
from longtake.query.people.finding import PeopleFinder
from longtake.query.people.reader import Presence
from longtake.query.scenes.reader import SceneReader
from longtake.query.schemas.people import PersonRef
from longtake.query.schemas.search import Hit
from longtake.query.search.candidates import play_from
from longtake.query.search.people_filter import spans_by_stream
from longtake.query.transcript.lines import spoken_lines

# One speaker's turns are over twice this far apart, so no word is in two of them.
_WORD_MARGIN_SECONDS = 0.5
_QUOTE_CHARACTERS = 1000
_CURSOR = re.compile(r"([0-9]{1,15})_([0-9]{1,15}(?:\.[0-9]+)?)")


def list_appearances(
    index: Index,
    people: PeopleFinder,
    person: PersonRef | None,
    speaker: PersonRef | None,
    limit: int,
    after: str | None,
) -> tuple[list[Hit], str | None]:
    """Return a page of hits, by stream and then time, and where the next page starts."""
    if not (cursor := _CURSOR.fullmatch(after or "0_0")):
        raise InputError("`after` is not the `next` of an earlier page")
    since = int(cursor[1]), float(cursor[2]), ""
    if person and speaker:
        found = [turn for turn in _while_seen(people, person, speaker) if turn.order >= since]
    elif whose := person or speaker:
        found = people.appearances(whose, "face" if person else "voice", limit + 1, since)
    windows = {window.stream.id: window for window in people.windows}
    readers = {stream: SceneReader(index, window) for stream, window in windows.items()}

    def as_hit(presence: Presence) -> Hit:
        stream, start, end = presence.stream.stream, presence.start, presence.end
        window, reader, words = windows[stream], readers[stream], []
        time = round(presence.time if presence.by == "face" else (start + end) / 2, 3)
        if speaker:
            margin = 0 if person else _WORD_MARGIN_SECONDS
            first, last = window.trim(start - margin, end + margin)
            lines = spoken_lines(index, window.between(first, last), speaker.id)
            words = [w for line in lines for w in line.words if first <= w.middle < last]
        if words:
            start, end = window.trim(min(start, words[0].start), max(end, words[-1].end))
        scene = reader.scene_at(time)
        captions = reader.captions.of([scene.id] if scene else []).values()
        quote = text_of(words)
        return Hit(
            stream=window.stream.name,
            start=start,
            end=end,
            time=time,
            play_from=window.trim(play_from(start), end)[0] if speaker else start,
            wall_clock=window.wall_clock(time),
            score=0,
            matched=["voice", "face"] if person and speaker else [presence.by],
            caption=next((caption.brief or None for caption in captions), None),
            quote=f"{quote[:_QUOTE_CHARACTERS]}\u2026"
            if quote[_QUOTE_CHARACTERS:]
            else quote or None,
            weak=False,
        )

    following = f"{found[limit].stream.id}_{found[limit].start}" if found[limit:] else None
    return list(map(as_hit, found[:limit])), following


def _while_seen(people: PeopleFinder, person: PersonRef, speaker: PersonRef) -> list[Presence]:
    """Return the parts of a speaker's turns in which a person is on screen."""
    seen = spans_by_stream(people.appearances(person, "face"))
    return [
        replace(turn, start=start, end=end)
        for turn in people.appearances(speaker, "voice")
        for start, end in ranges.within([(turn.start, turn.end)], seen.get(turn.stream.stream, []))
    ]
