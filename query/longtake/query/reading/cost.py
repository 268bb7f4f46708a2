"""Reports what a stream's captions have taken of an endpoint."""

from longtake.core.schema.progress import Progress
from longtake.core.text.plurals import counted
from longtake.core.text.times import clock
from longtake.query.schemas.streams import CaptionCost


def cost_of(progress: Progress) -> CaptionCost | None:
    cost, seconds = progress.cost, progress.cost_seconds
    if not cost.calls:
        return None
    tokens = f"{cost.input_tokens:,} tokens in and {cost.output_tokens:,} out"
    if cost.calls_without_tokens == cost.calls:
        tokens = "the server counted no tokens"
    elif cost.calls_without_tokens:
        tokens += f", and more in {counted(cost.calls_without_tokens, 'call')} with no count"
    summary = (
        f"Captions for {clock(seconds)} of footage took {counted(cost.calls, 'call')} with "
        f"{counted(cost.pictures, 'picture')}: {tokens}."
    )
    return CaptionCost(**cost.model_dump(), seconds=seconds, summary=summary)
