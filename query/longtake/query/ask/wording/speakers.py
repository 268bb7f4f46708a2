"""Recognises English questions about what someone says, and about who says something."""

from dataclasses import dataclass

from longtake.query.ask.wording import regex

_VERB = (
    r"(?:says?|said|saying|thinks?|mention(?:s|ed)?|claim(?:s|ed)?|explain(?:s|ed)?|tells?|told"
    r"|(?:talk|speak)(?:s|ed|ing)? (?:about|of)|discuss(?:es|ed|ing)?|promise[sd]?|admits?"
    r"|announce[sd]?|argue[sd]?|suggests?|recommends?|warn(?:s|ed)?)"
)
_SUBJECT = regex(
    r"\b(?P<verb>do|does|did|has|have|had|is|was) "
    r"(?P<who>(?:(?!(?:do|does|did|has|have|had|is|was) )\S+ ){1,6}?)"
    rf"(?:ever |also |first |have to |been )?{_VERB}\b"
)
_PLURAL = {"does": "do", "did": "do", "has": "have", "is": "are", "was": "were"}
_ACCORDING = regex(r"^\W*according to (?P<first>[^,]+), ?|,? according to (?P<last>[^,?]+)")
_ANYONE = regex(
    r"^(?:they|s?he|it|we|you|i|people|(?:some|any)(?:one|body|thing)|being|what|this|that"
    r"|the (?:sign|caption|title|headline|ticker|banner|label|slide|screen|text)s?)$"
)
_WHO = regex(
    r"^\W*who(?: (?:is|was) it (?:that|who))? (?:said|says|claim(?:s|ed)(?= that)|mention(?:s|ed)"
    r"|(?:(?:is|was) )?(?:talk|speak)(?:s|ed|ing) about|spoke about),?:?(?: that)? (?P<what>.+)"
)
_WHO_SPEAKS = regex(
    r"^\W*who(?:.s| is| was)? (?:speak(?:s|ing)|talk(?:s|ing)|spoke)\b(?! about| to)"
)
_REPORTS = regex(
    r"\b(?:(?<!\bI )(?<!\bwe )(?:says?|said|told|tells|claim(?:s|ed)|wrote|writes|warn(?:s|ed))"
    r"|according to|quote)\b"
)
_CONJUNCTION = r"\b(?:and|but|because|(?<!\bor )so|then|until|when|after)\b"
# The text up to the last clause, whose few words are the subject of a verb of reporting.
_BEFORE_SOURCE = regex(rf"^(.*)(?:[,;]|(?P<joined>{_CONJUNCTION}))(?: [^\s,;]+){{1,6}} $")
_OWN_CLAUSE = regex(
    r"^(?: (?:to )?(?:me|us|him|her|them))?,? (?:that|i|you|we|s?he|it|they|there)\b"
)
_MORE_THAN_A_TAG = regex(r"^(?! (?:on|in|at|to|during|last|earlier)\b)(?: \S+){3}")
_TOPIC = regex(
    r"^\W*(?:what \w+ they (?:ever |also |have to |been )?"
    r"(?:say|said|saying|think|tell \w+|told \w+) (?:about|of|regarding)"
    r"|(?P<whether>do|have|had) they (?:ever |also )?(?:mention(?:ed)?|discuss(?:ed)?"
    r"|(?:talk(?:ed)?|speak) (?:about|of)|(?:say|said) anything about)) (?P<topic>[^?]+)"
)


@dataclass(frozen=True)
class SpeakerAsked:
    who: str
    question: str
    """The question with a pronoun for the speaker, whose name is not in their own words."""


@dataclass(frozen=True)
class TopicAsked:
    topic: str
    is_yes_or_no: bool


def speaker_asked(question: str) -> SpeakerAsked | None:
    """Parse "What did X say about Y?", "Did X mention Y?" or "According to X, ...?"."""
    if found := _ACCORDING.search(question):
        who = found["first"] or found["last"]
        rest = question[: found.start()] + question[found.end() :]
    elif found := _SUBJECT.search(question):
        who, verb = found["who"], _PLURAL.get(found["verb"].lower(), found["verb"].lower())
        # The reader would take "he" or "she" for someone whom the speaker mentions.
        rest = f"{question[: found.start()]}{verb} they {question[found.end('who') :]}"
    else:
        return None
    return None if _ANYONE.search(who.strip()) else SpeakerAsked(who.strip(), rest)


def words_to_attribute(question: str) -> str | None:
    """Return the words or the topic of "Who said ...?" or "Who talks about ...?"."""
    return (
        found["what"].strip(" ?.\"'\u201c\u201d") or None
        if (found := _WHO.search(question))
        else None
    )


def asks_who_speaks(question: str) -> bool:
    return bool(_WHO_SPEAKS.search(question))


def topic_asked(question: str) -> TopicAsked | None:
    """Parse "What do they say about Y?" or "Do they mention Y?"."""
    found = _TOPIC.search(question)
    return TopicAsked(found["topic"].strip(" ."), bool(found["whether"])) if found else None


def split_at_report(sentence: str) -> tuple[str, str]:
    """Divide a sentence into the speaker's own words, and the rest, which may be someone else's.

    In "I coughed and the doctor said I was ill", the rest begins at "and". In "Rents will fall,
    the mayor said", it is the whole sentence.
    """
    if not (verb := _REPORTS.search(sentence)):
        return sentence, ""
    own, after = _BEFORE_SOURCE.search(sentence[: verb.start()]), sentence[verb.end() :]
    if own and (_OWN_CLAUSE.search(after) or (own["joined"] and _MORE_THAN_A_TAG.search(after))):
        is_tag = verb[0].lower() == "according to"
        return ("", sentence) if is_tag else (own[1], sentence[own.end(1) :])
    return "", sentence
