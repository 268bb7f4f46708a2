"""The agent strategy: the language model calls tools, turn by turn, until it can answer."""

from longtake.core.errors import BadReply
from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.strategies.agent.loop import Agent


def answer(context: AskContext) -> Conclusion:
    if (conclusion := Agent(context).run()) is None:
        raise next(iter(context.failures), None) or BadReply(
            f"{context.models.llm.name} did not call the tools that it was offered; "
            "use another model or strategy"
        )
    return conclusion
