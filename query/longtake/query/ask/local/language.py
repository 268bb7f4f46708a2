"""Stand-ins for HiCrew's steps that need a language model which can read and reason."""

import math
from dataclasses import replace

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Finding, Segment, top
from longtake.query.ask.steps.conclusion import normalised, tally
from longtake.query.ask.strategies.hicrew.agents import Blackboard
from longtake.query.ask.strategies.hicrew.captions import SceneCaptions
from longtake.query.ask.strategies.hicrew.causes import AGREEMENT_STEP, Agreement
from longtake.query.ask.wording.options import letter_quoted
from longtake.query.search.signals import MEANING_SCALE


def leave_grading_to_search(context: AskContext) -> list[Segment]:
    context.note_substitute("tree.score", "search scored the scenes, in place of reading them")
    return []


def leave_captions_unsummarised(
    context: AskContext, scenes: list[Segment], captions: SceneCaptions
) -> dict[tuple[str, float], str]:
    detail = "each scene's captions are joined, in place of a summary"
    context.note_substitute("captions.summary", detail)
    return {}


def match_answers_to_summaries(context: AskContext, board: Blackboard) -> None:
    """Replace the text agent: score options by their similarity to the scene summaries."""
    detail = "the answers are matched against the words, in place of reading"
    context.note_substitute("agent.text", detail)
    embed, options = context.models.text.embed, context.options
    meanings = {letter: embed(option) for letter, option in options.items()}

    def scores(summary: Finding) -> dict[str, float]:
        if not options:
            return {summary.observation: 1}
        for words in (summary.segment.quote or "", summary.observation):
            if letter := letter_quoted(words, context.question, options):
                return {letter: 1}
        said = embed(summary.observation)
        odds = {key: math.exp(MEANING_SCALE * float(said @ meanings[key])) for key in meanings}
        return {letter: value / sum(odds.values()) for letter, value in odds.items()}

    board.opinions["text"] = tally([replace(s, scores=scores(s)) for s in board.summaries])


def compare_top_answers(
    context: AskContext, before: list[Finding], event: list[Finding], after: list[Finding]
) -> Agreement:
    context.note_substitute(AGREEMENT_STEP, "their likeliest answers are compared")
    trigger, result = top(tally(before)), top(tally(after))
    agree = normalised(trigger) == normalised(result)
    return Agreement(reasoning=f"{trigger} and {result}", agree=agree)


def accept_best_score(context: AskContext, board: Blackboard, proposed: str | None) -> None:
    detail = "the best score stands, in place of a check of its support"
    context.note_substitute("agent.answer", detail)
