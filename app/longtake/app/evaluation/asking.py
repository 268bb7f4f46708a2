"""Ask one question once, and note what came of it."""

import time
from collections.abc import Callable, Sequence

from longtake.app.client.library import Library
from longtake.app.evaluation.results import Attempt, Failure, Setup, total
from longtake.core.errors import AccessDenied, LongtakeError, Unavailable
from longtake.query.schemas.ask import Answer, AskProgress, Evidence

# Evidence that covered the whole video would be sure to hold the answer.
LOCATING_PIECES = 3
LOCATING_SECONDS = 30


def ask(
    library: Library,
    setup: Setup,
    stream: str,
    question: str,
    options: Sequence[str],
    on_progress: Callable[[AskProgress], object],
) -> tuple[Attempt, bool]:
    """Return the attempt, and whether it met an outage."""
    spent, started = [total()], time.monotonic()

    def progressed(progress: AskProgress) -> None:
        spent[0] = progress.usage
        on_progress(progress)

    try:
        answer = library.ask(
            question,
            options=options,
            streams=stream,
            strategy=setup.strategy,
            without=setup.without,
            max_calls=setup.max_calls,
            max_frames=setup.max_frames,
            max_tokens=setup.max_tokens,
            cache=setup.cache,
            on_progress=progressed,
        )
    except AccessDenied:
        raise  # Every other question would be refused too.
    except LongtakeError as error:
        failure = Failure(kind="failed_call", cause=str(error))
        attempt = Attempt(usage=spent[0], seconds=_since(started), failure=failure)
        return attempt, isinstance(error, Unavailable)
    kept = answer.model_dump(include=set(Attempt.model_fields))
    return Attempt(**kept, seconds=_since(started), failure=_failure(answer, options)), False


def is_located(evidence: Sequence[Evidence], spans: Sequence[tuple[float, float]]) -> bool:
    short = (e for e in evidence[:LOCATING_PIECES] if e.end - e.start <= LOCATING_SECONDS)
    return any(each.start < end and each.end > start for each in short for start, end in spans)


def _failure(answer: Answer, options: Sequence[str]) -> Failure | None:
    # What is picked without a call that the method wanted may be no more than a guess.
    if step := next((each for each in answer.trace if each.failed), None):
        return Failure(kind="failed_call", cause=f"{step.step} failed: {step.detail}")
    if options and not answer.choice:
        return Failure(kind="no_choice", cause=f"no option was picked: {answer.answer}")
    return None


def _since(started: float) -> float:
    return round(time.monotonic() - started, 3)
