"""The methods of answering a question. Each is written for able models.

A strategy is a module or folder here with a function `answer(context) -> Conclusion`. Its name is
listed in `Strategy`, in `schemas/ask.py`.
"""

from importlib import import_module

from longtake.query.ask.context.context import AskContext, Replaceable
from longtake.query.ask.context.findings import Conclusion
from longtake.query.schemas.ask import Strategy


@Replaceable
def run_strategy(context: AskContext, strategy: Strategy) -> Conclusion:
    conclusion: Conclusion = import_module(f"{__name__}.{strategy}").answer(context)
    return conclusion
