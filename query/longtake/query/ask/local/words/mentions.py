"""Finds where a speaker uses a topic's own words, which the re-ranker and the reader may miss."""

from dataclasses import replace

from longtake.core.index.bm25 import is_stopword
from longtake.core.text.folding import folded_words, phrase_positions
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, FootageLine
from longtake.query.ask.local.words.passages import keyword_stems
from longtake.query.ask.local.words.reading import is_one_quote, joined
from longtake.query.ask.local.words.turns import turn_of
from longtake.query.ask.steps.candidates import named_spans

_SHORTLIST, _MAX_CITED = 12, 3
_SENTENCE_ENDS = tuple(".?!\u3002\uff1f\uff01")


def quote_mentions(context: AskContext, topic: str) -> Conclusion:
    """Quote the sentences that have a topic's keywords. It is sure if they have its very phrase."""
    footage, spans, phrase = context.footage, named_spans(context), _keywords(topic)
    wanted = keyword_stems(topic)
    quotes: dict[tuple[str, float], FootageLine] = {}
    for line, _ in footage.lines_like("speech", topic, " ".join(phrase), _SHORTLIST):
        if wanted & keyword_stems(line.text) and (not spans or any(map(line.overlaps, spans))):
            quote = _whole_sentence(line, turn_of(footage, line))
            if has_topic(quote.text, topic):
                quotes.setdefault(quote.key, quote)

    def is_exact(quote: FootageLine) -> bool:
        return bool([*phrase_positions(phrase, _keywords(quote.text))])

    # A speaker who asks about a topic says less about it.
    best = sorted(quotes.values(), key=lambda each: (not is_exact(each), each.text.endswith("?")))
    if not best:
        return Conclusion()
    context.note_substitute("answer.mentions", f"the lines that have the words: {topic}")
    support = [Finding(quote, quote.text) for quote in best[:_MAX_CITED]]
    return Conclusion(best[0].text, None, support, sure=is_exact(best[0]))


def has_topic(text: str, topic: str) -> bool:
    """Say whether a text has all of a topic's figures, and some form of each of its keywords."""
    figures = {word for word in folded_words(topic) if word.isdigit()}
    return keyword_stems(topic) <= keyword_stems(text) and figures <= set(folded_words(text))


def _keywords(text: str) -> list[str]:
    return [word for word in folded_words(text) if not is_stopword(word)]


def _whole_sentence(line: FootageLine, turn: list[FootageLine]) -> FootageLine:
    """Join a line that was cut mid-sentence to the rest, as far as one quote can go."""

    def goes_on(each: FootageLine) -> bool:
        return not each.text.endswith(_SENTENCE_ENDS) or each.text.endswith("...")

    first = last = [each.range for each in turn].index(line.range)
    while True:
        size = last - first
        if turn[last + 1 :] and goes_on(turn[last]) and is_one_quote(turn[first : last + 2]):
            last += 1
        if first and goes_on(turn[first - 1]) and is_one_quote(turn[first - 1 : last + 1]):
            first -= 1
        if last - first == size:
            return replace(joined(turn[first : last + 1]), time=line.time)
