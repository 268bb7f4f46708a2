"""Answers "What did X say about Y?" and "Who said ...?" by whose voice says each line."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from longtake.core.schema.entity_names import HONORIFICS
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, FootageLine, Segment
from longtake.query.ask.local.confidence import decided
from longtake.query.ask.local.words.answering import answer_as_asked, answer_from_words
from longtake.query.ask.local.words.mentions import has_topic, quote_mentions
from longtake.query.ask.local.words.passages import keyword_stems
from longtake.query.ask.local.words.quoting import quote_all_speech, quote_named_time
from longtake.query.ask.local.words.turns import is_speaker_sure
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.counting import mark_words_read
from longtake.query.ask.wording.asked import Asked, asks_for_all_speech
from longtake.query.ask.wording.question import parse_wording
from longtake.query.ask.wording.speakers import (
    SpeakerAsked,
    asks_who_speaks,
    speaker_asked,
    split_at_report,
    topic_asked,
    words_to_attribute,
)
from longtake.query.people.finding import PeopleFinder
from longtake.query.schemas.people import PersonRef
from longtake.query.search.names import people_named

_STEP = "answer.speaker"
_MAX_LINES = 8
# Fewer words than this are found by chance, in another sense than the question's.
_MIN_QUOTED_WORDS = 2


def answer_by_speaker(
    context: AskContext, english: str, otherwise: Callable[[], Conclusion]
) -> Conclusion:
    """Answer a question about a speaker. `otherwise` answers without knowing of any."""
    if asked := speaker_asked(english):
        return _what_they_say(context, asked, otherwise)
    if context.options:
        return otherwise()
    if words := words_to_attribute(english):
        context.unheard_in = _unheard_in(context, [])
        return _who_says(context, words) or otherwise()
    if asks_who_speaks(english) and (spans := named_spans(context)):
        lines = [e for s in spans for e in context.footage.lines_in(s.window, "speech", *s.range)]
        mark_words_read(context, "speech", spans)
        return _attributed(context, lines[:_MAX_LINES]) or otherwise()
    return otherwise()


def _what_they_say(
    context: AskContext, asked: SpeakerAsked, otherwise: Callable[[], Conclusion]
) -> Conclusion:
    speakers = _speakers_named(context, asked.who)
    context.unheard_in = _unheard_in(context, speakers)
    if len(speakers) != 1:
        how_many = "several voices have" if speakers else "no voice has"
        context.note(_STEP, f"{how_many} the name {asked.who}, so whose words these are is a guess")
        return _unattributed(context, asked.who, otherwise())
    (speaker,) = speakers
    context.uses_voices = True
    context.note(_STEP, f"only the lines of {speaker.label} are read")
    wording = replace(parse_wording(asked.question), about_now=context.wording.about_now)
    footage = context.footage.spoken_by(speaker)
    theirs = replace(context, footage=footage, question=asked.question, wording=wording)
    if not (found := quote_named_time(theirs)):
        wants_all = not context.options and asks_for_all_speech(asked.question)
        found = quote_all_speech(theirs) if wants_all else _from_their_words(theirs)
    support = [replace(each, speaker=speaker.label) for each in found.support]
    found = replace(found, support=support)
    quoted = [each for each in support if (each.segment.quote or "") in (found.answer or "")]
    is_theirs = any(is_speaker_sure(footage, each.segment) for each in quoted or support[:1])
    return found if is_theirs else replace(found, sure=False, confidence=None)


def _from_their_words(context: AskContext) -> Conclusion:
    """Give the reader's answer, unless it missed a line that has the topic's own words."""
    found = decided(answer_from_words(context, context.question))
    if context.options or context.wording.about_now or not (asked := topic_asked(context.question)):
        return found
    is_on_topic = found.answer and has_topic(found.support[0].segment.quote or "", asked.topic)
    if is_on_topic and not asked.is_yes_or_no:
        return found
    if not (quoted := quote_mentions(context, asked.topic)).answer:
        return found
    if asked.is_yes_or_no:
        return replace(quoted, answer=f"Yes: \u201c{quoted.answer}\u201d")
    return replace(quoted, support=[*quoted.support, *(found.support if found.answer else ())])


def _unheard_in(context: AskContext, speakers: Sequence[PersonRef]) -> set[str]:
    """Return the streams whose voices are none of these. With no speaker, those with no voice."""
    finder = PeopleFinder(context.footage.windows)
    voiced = [window for window in finder.windows if window.progress.done.voices]
    if not speakers:
        wordless = (window for window in voiced if not window.progress.done.heard)
        return {window.stream.name for window in wordless if not finder.reader.speakers(window)}
    heard = {turn.stream.stream for each in speakers for turn in finder.appearances(each, "voice")}
    return {window.stream.name for window in voiced if window.stream.id not in heard}


def _speakers_named(context: AskContext, who: str) -> list[PersonRef]:
    """Return those who are heard in the footage, and whom a name or an id means."""
    finder = PeopleFinder(context.footage.windows)
    found = [person] if (person := finder.reader.get(who)) else []
    for named in people_named(finder, who):
        # "Minister Okafor" is she, but "Ada's lawyer" and "the brother of Ada" are not.
        before, after = who[: named.span[0]], who[named.span[1] :]
        if not after and (before.istitle() or set(folded_words(before)) <= HONORIFICS):
            found += named.people
    return [finder.find(each.id) for each in found if finder.is_here(each, "voice")]


def _unattributed(context: AskContext, who: str, found: Conclusion) -> Conclusion:
    """Make an answer a guess, or drop it if it is in the voice of someone with another name."""
    lines = [line for each in found.support[:1] for line in _lines_at(context, each.segment)]
    if not (found.answer and any(line.window.progress.done.voices for line in lines)):
        return found
    naming = [line for line in lines if keyword_stems(who) & keyword_stems(line.text)]
    if any(keyword_stems(who) & keyword_stems(split_at_report(e.text)[1]) for e in naming):
        return found  # The footage itself says whose words they are.
    # "Ada Okafor" is a name, where "the minister" may be anyone.
    is_name, asked = who.istitle(), set(folded_words(who))
    names = (
        set(folded_words(line.speaker.name or "")) if line.speaker else set() for line in lines
    )
    if is_name and not naming and all(name and not name & asked for name in names):
        context.uses_voices = True
        return Conclusion()
    return replace(found, sure=False, confidence=None)


def _who_says(context: AskContext, words: str) -> Conclusion | None:
    """Name the speakers of some words. Return None if voices cannot tell who first said them."""
    is_quotable = len(folded_words(words)) >= _MIN_QUOTED_WORDS
    exact = context.footage.occurrences(words, ["speech"], _MAX_LINES) if is_quotable else []
    mark_words_read(context, "speech", all_footage(context))
    found = Conclusion(sure=True)
    lines = [e for at in exact for e in context.footage.lines_in(at.window, "speech", *at.range)]
    if not exact:
        event = f"do they say {words}?"
        asked = Asked(event, "moment", words, words, event)
        found = decided(answer_as_asked(context, asked))
        lines = _lines_at(context, found.support[0].segment) if found.answer else []
        # The reader judged a whole passage, of which this line may be only a neighbour.
        wanted = keyword_stems(words)
        lines = [e for e in lines if 2 * len(wanted & keyword_stems(e.text)) >= len(wanted) > 0]
    if not split_at_report(words)[1] and any(_is_reported(words, line.text) for line in lines):
        return None
    if not (told := _attributed(context, lines, exact)):
        return None
    return replace(told, sure=found.sure, confidence=found.confidence) if told.sure else told


def _is_reported(words: str, sentence: str) -> bool:
    """Say whether some words are in the part of a sentence that passes on someone else's."""
    own, reported = split_at_report(sentence)
    if not reported or [*phrase_positions(folded_words(words), folded_words(own))]:
        return False
    wanted = keyword_stems(words)
    return len(wanted & keyword_stems(reported)) >= len(wanted & keyword_stems(own))


def _attributed(
    context: AskContext, lines: Sequence[FootageLine], places: Sequence[Segment] = ()
) -> Conclusion | None:
    """Answer with the lines' speakers, or decline if none is known. None if no voice is indexed.

    `places` are where the words in question are, if they are only parts of the lines.
    """
    if not any(line.window.progress.done.voices for line in lines):
        return None
    context.uses_voices = True
    context.note_substitute(_STEP, "the voice that says the words, in place of reasoning")
    support = [Finding(e, e.text, speaker=e.speaker.label if e.speaker else None) for e in lines]
    speakers = {line.speaker.id: line.speaker for line in lines if line.speaker}
    if not speakers:
        said = f"\u201c{lines[0].text}\u201d, in a voice that is not recognised"
        return Conclusion(support=support, instead=said)
    answer = ", ".join(map(_called, speakers.values()))
    parts = [(e, at.within(e)) for e in lines for at in places or [e] if e.overlaps(at)]
    sure = [e.speaker for e, part in parts if is_speaker_sure(context.footage, part)]
    if doubtful := [person.label for person in speakers.values() if person not in sure]:
        detail = "the words are in a short turn, or at a change of speaker"
        context.note(_STEP, f"{', '.join(doubtful)} is a guess: {detail}")
    return Conclusion(answer, None, support, sure=not doubtful and all(e.speaker for e in lines))


def _called(person: PersonRef) -> str:
    return person.name or f"{person.id} (a speaker with no name)"


def _lines_at(context: AskContext, place: Segment) -> list[FootageLine]:
    """Return the line of speech that is being said at a segment's best moment, if there is one."""
    near = context.footage.lines_in(place.window, "speech", *place.range) if place.quote else []
    return sorted(near, key=lambda line: max(line.start - place.time, place.time - line.end))[:1]
