"""Helpers to inspect an answer, and to alter single replies of the scripted endpoint."""

from tests.support.able_replies import filled
from tests.support.servers.endpoint import says, sensibly

STRATEGIES = ("auto", "mrvideo", "hicrew", "uniform")


def spans(answer):
    return [(each.start, each.end) for each in answer.evidence]


def steps(answer, **having):
    chosen = (e for e in answer.trace if e.model_dump().items() >= having.items())
    return list(dict.fromkeys(each.step for each in chosen))


def details(answer, step):
    return [each.detail for each in answer.trace if each.step == step]


def calls_for(endpoint, form):
    return [call for call in endpoint.calls if call.form == form]


def labels(call):
    return [part["text"] for part in call.parts[:-1] if "text" in part]


def amending(form, **fields):
    return lambda call: says(filled(call) | fields) if call.form == form else sensibly(call)
