"""Answers "What is this about?" from the outline, whose titles and digests are quotations."""

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment
from longtake.query.ask.steps.candidates import all_footage, named_spans
from longtake.query.ask.steps.counting import mark_words_read
from longtake.query.ask.steps.present import newest_footage
from longtake.query.ask.wording.asked import asks_about_adverts, asks_for_an_overview
from longtake.query.outline.records import Extract, OutlineChapter
from longtake.query.reading.sampling import evenly
from longtake.query.reading.windows import Window
from longtake.query.search.candidates import play_from

_MAX_TITLES, _MAX_STREAMS = 8, 8
_DIGEST_WORDS = 40
# A chapter that a range only touches is not what the range is about.
_MIN_SHARE_OF_LONGEST = 0.25
# The footage around a single time, or before the newest, whose chapters are looked up.
_REACH_SECONDS = 300


def describe_footage(context: AskContext) -> Conclusion | None:
    """Return None for another question, or where the outline has nothing to quote."""
    if context.options or not asks_for_an_overview(context.question):
        return None
    moments = newest_footage(context) if context.wording.about_now else named_spans(context)
    if context.wording.span and not moments:
        return Conclusion()
    windows = context.footage.windows[:_MAX_STREAMS]
    found = [pair for window in windows for pair in _chapters(context, window, moments)]
    longest = max((chapter.end - chapter.start for _, chapter in found), default=0)
    main = [
        pair for pair in found if pair[1].end - pair[1].start >= _MIN_SHARE_OF_LONGEST * longest
    ]
    if len(main) == 1:
        cited = [(main[0][0], extract) for extract in _digest(context, main[0][1])]
    else:
        cited = [(w, extract) for w, chapter in main for extract in _digest(context, chapter)[:1]]
    if not cited:
        return None
    for signal in ("speech", "text"):
        mark_words_read(context, signal, moments or all_footage(context))
    context.note_substitute("answer", "the outline's titles and sentences, in place of a summary")
    shown = evenly(cited, _MAX_TITLES)
    is_all = len(shown) == len(cited) and len(windows) == len(context.footage.windows)
    answer = " ".join(_as_sentence(extract.text) for _, extract in shown)
    sure = is_all and all(extract.source != "caption" for _, extract in shown)
    support = [_as_finding(window, extract) for window, extract in shown]
    return Conclusion(answer if is_all else f"{answer} \u2026", None, support, sure)


def _chapters(
    context: AskContext, window: Window, moments: list[Segment]
) -> list[tuple[Window, OutlineChapter]]:
    """Return the chapters at some moments, or with none, a window's programmes or its adverts."""
    if not moments:
        chapters = context.footage.chapters(window)
        kind = "advert" if asks_about_adverts(context.question) else "programme"
        wanted = [chapter for chapter in chapters if chapter.kind == kind]
        # The outline misses some adverts, so a range that is one chapter long is taken for one.
        others = chapters if kind == "programme" or not chapters[1:] else []
        return [(window, chapter) for chapter in wanted or others]
    return [
        (window, chapter)
        for moment in moments
        if moment.window is window
        for chapter in context.footage.chapters(
            window.between(*window.trim(moment.start - _REACH_SECONDS, moment.end + _REACH_SECONDS))
        )
        if chapter.start < moment.end and moment.start < chapter.end
    ]


def _digest(context: AskContext, chapter: OutlineChapter) -> list[Extract]:
    """Return a chapter's heading, and then as much of its digest as makes a short answer."""
    extracts: list[Extract] = []
    for extract in filter(None, [chapter.heading, *chapter.digest]):
        if extract.source in context.without or any(extract.text in e.text for e in extracts):
            continue
        extracts = [e for e in extracts if e.text.rstrip(" \u2026") not in extract.text]
        if extracts and len(" ".join(e.text for e in [*extracts, extract]).split()) > _DIGEST_WORDS:
            break
        extracts.append(extract)
    return extracts


def _as_sentence(text: str) -> str:
    return f"{text}." if text[-1:].isalnum() else text


def _as_finding(window: Window, extract: Extract) -> Finding:
    start, end = window.trim(extract.start, extract.end)
    quote = None if extract.source == "caption" else extract.text
    time = round((start + end) / 2, 3)
    return Finding(
        Segment(window, start, end, time, 1, None, quote, play_from(start)), extract.text
    )
