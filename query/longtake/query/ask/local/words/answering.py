"""Answers a question from the footage's words, by the most confident reading of a passage."""

from dataclasses import replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, format_segments
from longtake.query.ask.local import confidence
from longtake.query.ask.local.words.passages import Passage, find_passages
from longtake.query.ask.local.words.reading import read
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.conclusion import normalised
from longtake.query.ask.steps.counting import mark_words_read
from longtake.query.ask.steps.present import newest_footage
from longtake.query.ask.wording.asked import Asked, parse_asked, takes_back

_STEP = "answer.words"
# Reading a passage takes about a second, so those far behind the best, or irrelevant, are left.
_MAX_READ, _MAX_BEHIND, _MIN_SCORE = 3, 6.0, -6.0
# Once an answer is sure, only a passage this close to the best is read, in case it disagrees.
_RIVAL_BEHIND = 3.0
_CORRECTED_WITHIN_LINES = 2
_CLEARLY_SURER = 0.15
# "Now" means the last words of this many seconds, since they are indexed some way behind.
_NOW_SECONDS, _MAX_STREAMS_NOW = 45, 8


def answer_from_words(context: AskContext, english: str) -> Conclusion:
    """Return the best answer with its confidence, which may be too low for it to be given."""
    return answer_as_asked(context, parse_asked(context.question, english))


def answer_as_asked(context: AskContext, asked: Asked) -> Conclusion:
    named = _latest(context) if context.wording.about_now else named_spans(context)
    for signal in ("speech", "text"):
        mark_words_read(context, signal, named or all_footage(context))
    if not context.footage.has_words:
        return Conclusion()
    passages = _worth_reading(find_passages(context, asked.query, asked.keywords, named))
    detail = f"the passages that match: {format_segments(p.segment for p in passages)}"
    context.note_substitute(_STEP, detail)
    found = _best_reading(context, asked, passages)
    if asked.form == "span" and asked.event and not confidence.decided(found).answer:
        return _best_reading(context, replace(asked, form="moment"), passages)
    return found


def _best_reading(context: AskContext, asked: Asked, passages: list[Passage]) -> Conclusion:
    readings: list[Conclusion] = []
    for done, passage in enumerate(passages):
        behind = passages[0].score - passage.score
        if behind > _RIVAL_BEHIND and any(confidence.decided(found).sure for found in readings):
            break
        context.report_progress(_STEP, done, len(passages))
        if not (found := read(context, asked, passage)).answer:
            context.note(_STEP, f"{passage.segment}: no answer")
            continue
        # Once a passage has been read, its rank adds nothing to the reader's own scores.
        features = found.features | ({"behind": behind} if found.kind == "quote" else {})
        found = confidence.rated(replace(found, features=features))
        if asked.form != "moment" and (correction := _correction(passage, found)):
            found = replace(confidence.disputed(found), support=[*found.support, correction])
        readings.append(found)
        context.note(_STEP, f"{passage.segment}: {found.answer} ({found.confidence:.2f})")
    return _most_confident(readings, has_one_answer=asked.form not in ("quote", "moment"))


def _latest(context: AskContext) -> list[Segment]:
    newest = newest_footage(context)[:_MAX_STREAMS_NOW]
    return [replace(each, start=max(0, each.end - _NOW_SECONDS)) for each in newest]


def _correction(passage: Passage, found: Conclusion) -> Finding | None:
    """Return the words that take an answer back, if they follow it. The reader misses these."""
    quoted = found.support[0].segment
    later = [line for line in passage.lines if line.signal == "speech" and line.start >= quoted.end]
    for at, line in enumerate(later[:_CORRECTED_WITHIN_LINES]):
        if takes_back(line.text):
            lines = [each for each in later[at : at + 2] if each.speaker == line.speaker]
            words = " ".join(each.text for each in lines)
            return Finding(replace(line, end=lines[-1].end, quote=words), "This may correct it.")
    return None


def _worth_reading(passages: list[Passage]) -> list[Passage]:
    floor = max([_MIN_SCORE, *(best.score - _MAX_BEHIND for best in passages[:1])])
    return [passage for passage in passages[:_MAX_READ] if passage.score >= floor]


def _most_confident(readings: list[Conclusion], *, has_one_answer: bool) -> Conclusion:
    """Pick the best reading. Other likely ones are cited, and lower its chance if they differ."""
    if not readings:
        return Conclusion()
    # The readings are in their passages' order, and a later one must be clearly surer to lead.
    floor = max(found.confidence or 0 for found in readings) - _CLEARLY_SURER
    likely = [found for found in readings if (found.confidence or 0) >= confidence.MIN_CONFIDENCE]
    best = next(found for found in likely or readings if (found.confidence or 0) >= floor)
    others = [found for found in likely if found is not best]
    rivals = (found for found in others if has_one_answer and _differ(found, best))
    rival = max((found.confidence or 0 for found in rivals), default=0)
    support = [finding for found in (best, *others) for finding in found.support]
    return replace(confidence.disputed(best, rival), support=support)


def _differ(one: Conclusion, other: Conclusion) -> bool:
    gists = (found.choice or found.support[0].observation for found in (one, other))
    first, second = (set(normalised(gist).split()) for gist in gists)
    return not (first <= second or second <= first)
