"""Answers with small models alone, by adding up what each of them makes of every option."""

import math
from dataclasses import replace

import numpy as np

from longtake.core.text.folding import folded_words
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion, Finding, Segment, listed
from longtake.query.ask.local.frame_scores import Points
from longtake.query.ask.local.leads import Candidates, find_leads
from longtake.query.ask.local.mentions import mentions
from longtake.query.ask.local.ordering import answer_by_order
from longtake.query.ask.steps.certainty import asks_for_a_verdict, is_agreed
from longtake.query.ask.steps.conclusion import by_vote, standings
from longtake.query.ask.steps.inspection import inspect_each
from longtake.query.ask.wording.question import Wording

# Looking at a frame takes a local model seconds.
_FRAMES, _SCENES = 3, 3
_MAX_POINTS_BEHIND = 4.0
_SAME_PICTURE = 0.93
_OPTION_ALONE_SHARE = 0.5
# The frame model is far surer of an option than it is right.
_FIT_SHARE = 0.35
_MENTION_POINTS = 4.0
# A page of credits has many a word by chance.
_TELLING_WORDS = 40
_LEAST_CHANCE = 0.01
_SURE_POINTS = 1.5


def answer_by_scores(inquiry: AskContext, wording: Wording) -> Conclusion:
    if ordered := answer_by_order(inquiry, wording):
        return ordered
    leads = find_leads(inquiry, wording)
    inquiry.substitute("intention.map", f"by search, in place of reading: {listed(leads.scenes)}")
    fits = {letter: _fit(inquiry, leads, option) for letter, option in inquiry.options.items()}
    moments = _worth_a_look(leads, np.max(list(fits.values()), axis=0) if fits else leads.odds)
    inquiry.substitute("intention.reduce", f"the best frames that differ: {listed(moments)}")
    findings = inspect_each(inquiry, "inspect.local", moments, inquiry.question)
    if not (moments and fits):
        voted = by_vote(inquiry, findings)
        return replace(voted, support=_by_scene(voted.support))
    seen, worded = _seen(inquiry, findings), _worded(inquiry, leads)
    pictured = {letter: float(fit.max() if fit.size else 0) for letter, fit in fits.items()}
    points = {
        letter: _FIT_SHARE * fit
        + math.log(max(seen[letter], _LEAST_CHANCE))
        + _MENTION_POINTS * worded[letter]
        for letter, fit in pictured.items()
    }
    winner = max(points, key=points.__getitem__)
    behind = {letter: each - points[winner] for letter, each in points.items()}
    inquiry.substitute("answer", f"by points, in place of reasoning: {standings(behind)}")
    is_told = any(each.relevant for each in findings)
    is_ahead = all(e <= -_SURE_POINTS for letter, e in behind.items() if letter != winner)
    other_signal = worded if any(worded.values()) else pictured
    is_unopposed = other_signal[winner] == max(other_signal.values())
    sure = is_ahead and is_unopposed and is_agreed(inquiry, findings, winner)
    answer = inquiry.options[winner] if is_told else None
    backers_first = sorted(findings, key=lambda each: each.observation != inquiry.options[winner])
    return Conclusion(answer, winner, _by_scene(backers_first), sure)


def _fit(inquiry: AskContext, leads: Candidates, option: str) -> Points:
    """Return the log-odds, for each frame, that it is the one asked about and shows the option."""
    together, alone = (leads.reel.points(e) for e in (f"{inquiry.question} {option}", option))
    return leads.odds + together + _OPTION_ALONE_SHARE * alone


def _worth_a_look(leads: Candidates, promise: Points) -> list[Segment]:
    """Take the best hit, the best frames that differ, and then hits in further scenes."""
    reel, moments = leads.reel, leads.scenes[:1]
    if reel.frames:
        away = np.abs(reel.seconds_after(moments[0]))
        taken = sorted(np.flatnonzero(away < 1).tolist(), key=away.__getitem__)[:1]
        hits = {each.place: each for each in leads.scenes}
        for at in np.argsort(-promise, kind="stable").tolist():
            if len(moments) == _FRAMES or promise[at] < promise.max() - _MAX_POINTS_BEHIND:
                break
            if all(reel.likeness(at, other) < _SAME_PICTURE for other in taken):
                frame, weight = reel.frames[at], math.exp(leads.odds[at])
                hit = hits.get(frame.place, frame)
                moments.append(
                    replace(frame, weight=weight, quote=hit.quote, play_from=hit.play_from)
                )
                taken.append(at)
    seen = {each.place for each in moments}
    others = (each for each in leads.scenes if each.place not in seen)
    likely = [each for each in others if each.weight >= math.exp(-_MAX_POINTS_BEHIND)]
    return moments + likely[: max(0, _SCENES - len(seen))]


def _seen(inquiry: AskContext, findings: list[Finding]) -> dict[str, float]:
    total = sum(each.segment.weight for each in findings) or 1
    return {
        letter: sum(each.segment.weight * each.backing.get(letter, 0) for each in findings) / total
        for letter in inquiry.options
    }


def _worded(inquiry: AskContext, leads: Candidates) -> dict[str, float]:
    shares = dict.fromkeys(inquiry.options, 0.0)
    for scene in () if asks_for_a_verdict(inquiry) else leads.scenes:
        speech, text = inquiry.footage.words(scene)
        words = "\n".join([speech, *text])
        trust = 1 if scene.quote else min(1, _TELLING_WORDS / max(1, len(folded_words(words))))
        for letter, share in mentions(words, inquiry.question, inquiry.options).items():
            shares[letter] = max(shares[letter], share * trust * scene.weight)
    return shares


def _by_scene(findings: list[Finding]) -> list[Finding]:
    firsts = {each.segment.place: each for each in reversed(findings)}
    return [each for each in findings if firsts[each.segment.place] is each]
