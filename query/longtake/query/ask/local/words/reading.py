"""Reads the best passages, and gives each one's answer the features that decide its confidence."""

import math
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from longtake.core.text.folding import folded_words
from longtake.core.text.times import clock
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, FootageLine, top
from longtake.query.ask.local.confidence import bounded_odds
from longtake.query.ask.local.words.passages import Passage, keyword_stems, written
from longtake.query.ask.local.words.spans import Span, span_of
from longtake.query.ask.local.words.turns import turn_of
from longtake.query.ask.wording import regex
from longtake.query.ask.wording.asked import Asked

_MAX_ODDS = math.log(0.98 / 0.02)
# Above this chance of there being no answer, the check is not worth its time.
_HOPELESS = 0.9
# A span is given alone if the reader gives it this much, and it has at most this many words.
_SHORT_CHANCE, _SHORT_WORDS = 0.5, 10
# A line with fewer words than this is quoted with the one before it.
_WHOLE_THOUGHT_WORDS = 5
_SAME_TURN_SECONDS, _QUOTE_WORDS = 2.5, 50
_MIN_CHOSEN = 0.5
_LINES_CHECKED = 5
_WHO = regex(r"^\W*who\b")
_MIN_LATIN_SHARE = 0.7
_YES_OR_NO = ("yes", "no")


def read(context: AskContext, asked: Asked, passage: Passage) -> Conclusion:
    """Return what one passage answers, with the features of the evidence."""
    if not (is_latin(asked.question) and is_latin(passage.text)):
        return _unread(context, asked, passage)
    if context.options:
        return _option(context, asked, passage)
    if asked.form == "yes_or_no":
        return _yes_or_no(context, asked, passage)
    if asked.form == "moment":
        return _moment(context, asked, passage)
    return _span_or_quote(context, asked, passage)


def is_latin(text: str) -> bool:
    letters = [unicodedata.name(each, "").startswith("LATIN") for each in text if each.isalpha()]
    return sum(letters) >= _MIN_LATIN_SHARE * len(letters)


def _span_or_quote(context: AskContext, asked: Asked, passage: Passage) -> Conclusion:
    reader = context.models.reader
    reading = reader.read(asked.question, passage.text)
    spans = [(span_of(said, passage), chance) for said, chance in reading.answers.items()]
    copied = [(span, chance) for span, chance in spans if span and _is_new(span, asked)]
    if reading.no_answer > _HOPELESS or not copied:
        return Conclusion()

    def support(span: Span) -> float:
        return sum(chance for other, chance in copied if _agree(span.text, other.text))

    span = max(copied, key=lambda each: (support(each[0]), each[1]))[0]
    is_short = support(span) >= _SHORT_CHANCE and len(span.text.split()) <= _SHORT_WORDS
    if is_short and span.stands_alone and asked.form != "quote":
        quote, answer = _quoted(context, passage, span.line), _with_name(span, asked)
    else:
        lines = _or_reply(passage, span.line), span.last_line, passage.best
        quote = _quoted(context, passage, *lines, with_next=asked.form == "quote")
        answer = quote.quote or ""
        if span.line.signal == "text" and len(answer.split()) > _SHORT_WORDS * 2:
            return Conclusion()  # A page of credits is no answer.
    features = {
        "answerable": _odds(1 - reading.no_answer),
        "stated": _odds(reader.states(asked.question, passage.text)),
    }
    cited = [Finding(quote, span.text)]
    if span.line.signal == "text" and passage.best.signal == "speech":
        cited.append(Finding(passage.best, passage.best.text))
    return Conclusion(answer, None, cited, kind="span", features=features)


def _with_name(span: Span, asked: Asked) -> str:
    """Return a span, or for a "who" that a strap's second row answers, its first row too."""
    name, *rest = span.line.text.splitlines()
    is_role = len(rest) == 1 and span.text in rest[0] and _WHO.search(asked.question)
    is_asked = not keyword_stems(name).isdisjoint(keyword_stems(asked.question))
    return f"{name}, {rest[0]}" if is_role and not is_asked else span.text


def _yes_or_no(context: AskContext, asked: Asked, passage: Passage) -> Conclusion:
    chances = context.models.reader.choose(asked.question, passage.text, _YES_OR_NO)
    verdict = top(dict(zip(_YES_OR_NO, chances, strict=True)))
    if max(chances) <= _MIN_CHOSEN:
        return Conclusion()
    # The line that is most on the subject is often not the one that says yes or no.
    likely = _best_lines(context, asked.question, passage)[:_LINES_CHECKED]
    quotes = (_quoted(context, passage, _or_reply(passage, line)) for line in likely)
    quote = max(quotes, key=lambda each: context.models.reader.states(asked.question, each.text))
    found = _choice(asked, passage, quote, max(chances))
    answer = f"{verdict.capitalize()}: \u201c{quote.quote}\u201d"
    return _giving(found, answer, verdict)


def _option(context: AskContext, asked: Asked, passage: Passage) -> Conclusion:
    options = context.options
    chances = context.models.reader.choose(asked.question, passage.text, [*options.values()])
    letter = top(dict(zip(options, chances, strict=True)))
    line = _best_lines(context, f"{asked.question} {options[letter]}", passage)[0]
    quote = _quoted(context, passage, _or_reply(passage, line))
    found = _choice(asked, passage, quote, max(chances))
    return replace(_giving(found, options[letter], options[letter]), choice=letter)


def _moment(context: AskContext, asked: Asked, passage: Passage) -> Conclusion:
    """Answer "when" with the passage's time, if the reader finds the event in it."""
    yes, _ = context.models.reader.choose(asked.event or "", passage.text, _YES_OR_NO)
    quote = _quoted(context, passage, passage.best)
    where = f" in {quote.window.stream.name}" if context.footage.windows[1:] else ""
    found = _choice(asked, passage, quote, yes)
    return _giving(found, f"At {clock(quote.start)}{where}", quote.text)


def _choice(asked: Asked, passage: Passage, quote: FootageLine, chance: float) -> Conclusion:
    if chance <= _MIN_CHOSEN:
        return Conclusion()
    wanted = keyword_stems(asked.english)
    features = {
        "chosen": _odds(chance),
        "keywords": len(wanted & keyword_stems(passage.text)) / max(1, len(wanted)),
    }
    return Conclusion(None, None, [Finding(quote, quote.text)], kind="choice", features=features)


def _giving(found: Conclusion, answer: str, gist: str) -> Conclusion:
    support = [replace(finding, observation=gist) for finding in found.support]
    return replace(found, answer=answer if support else None, support=support)


def _unread(context: AskContext, asked: Asked, passage: Passage) -> Conclusion:
    """Give the best line as the answer, where the reader does not know the script."""
    if context.options:
        return Conclusion()
    quote = _quoted(context, passage, _or_reply(passage, passage.best), with_next=True)
    support = [Finding(quote, quote.text)]
    (whole,) = context.models.reranker.score(asked.query, [passage.text])
    features = {"line": passage.relevance, "passage": whole}
    return Conclusion(quote.quote, None, support, kind="quote", features=features)


def _best_lines(context: AskContext, query: str, passage: Passage) -> list[FootageLine]:
    scores = context.models.reranker.score(query, [written(line) for line in passage.lines])
    return [passage.lines[at] for at in sorted(range(len(scores)), key=lambda at: -scores[at])]


def _or_reply(passage: Passage, line: FootageLine) -> FootageLine:
    """Return a line, or if it is a question that another speaker answers, the reply."""
    said = [each for each in passage.lines if each.signal == "speech"]
    for before, after in pairwise(said[said.index(line) :] if line in said else ()):
        if not before.text.endswith("?") or after.start - before.end > _SAME_TURN_SECONDS:
            break
        if after.speaker != line.speaker:
            return after
    return line


def _quoted(
    context: AskContext, passage: Passage, *lines: FootageLine, with_next: bool = False
) -> FootageLine:
    """Return the first of some lines as a quote, which runs on to the others if they are near.

    A question brings its reply, and a line of a few words brings the one before it.
    No quote goes past a change of speaker.
    """
    line, said = lines[0], [each for each in passage.lines if each.signal == "speech"]
    if line.signal != "speech":
        return line
    if context.footage.has_speakers:
        turn = {each.range for each in turn_of(context.footage, line)}
        said = [each for each in said if each.range in turn]
    places = [said.index(each) for each in lines if each in said]
    asks = line.text.endswith("?")
    if with_next or asks:
        places.append(max(places) + 1)
    while max(places) < len(said) and said[max(places)].text.endswith("?"):
        places.append(max(places) + 1)
    if not asks and len(folded_words(line.text)) < _WHOLE_THOUGHT_WORDS:
        places.append(max(0, places[0] - 1))
    runs = (said[min(places[:n]) : max(places[:n]) + 1] for n in range(len(places), 0, -1))
    return replace(joined(next(filter(is_one_quote, runs), [line])), time=line.time)


def joined(run: Sequence[FootageLine]) -> FootageLine:
    text = " ".join(each.text for each in run)
    return replace(run[0], end=run[-1].end, quote=text, text=text)


def is_one_quote(run: Sequence[FootageLine]) -> bool:
    pauses = (after.start - before.end for before, after in pairwise(run))
    words = sum(len(line.text.split()) for line in run)
    return max(pauses, default=0) <= _SAME_TURN_SECONDS and words <= _QUOTE_WORDS


def _is_new(span: Span, asked: Asked) -> bool:
    """Say whether a span adds to the question. One that offers a choice has its answer in it."""
    words = folded_words(asked.question)
    return "or" in words or not set(folded_words(span.text)) <= set(words)


def _agree(one: str, other: str) -> bool:
    first, second = Counter(folded_words(one)), Counter(folded_words(other))
    return first <= second or second <= first


def _odds(chance: float) -> float:
    return bounded_odds(chance, _MAX_ODDS)
