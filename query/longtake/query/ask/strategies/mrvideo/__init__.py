"""The MR. Video strategy (Pang and Wang, arXiv 2504.16082): MapReduce over pieces of video.

Captioning is done at index time. `intention.py` picks scenes, and `goal_aware.py` looks at them.
"""

from longtake.query.ask.context.context import AskContext
from longtake.query.ask.context.findings import Conclusion
from longtake.query.ask.steps.present import answer_about_now
from longtake.query.ask.strategies.mrvideo.goal_aware import analyse_goal
from longtake.query.ask.strategies.mrvideo.intention import analyse_intention


def answer(context: AskContext) -> Conclusion:
    if context.wording.about_now:
        return answer_about_now(context)
    return analyse_goal(context, analyse_intention(context))
