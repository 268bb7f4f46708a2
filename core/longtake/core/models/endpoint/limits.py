"""What has been learned of an endpoint's limits. Importing this does not import openai."""

from pydantic import BaseModel, ConfigDict


class EndpointLimits(BaseModel):
    """What one model's replies at one address have shown. A field that is None is not known."""

    model_config = ConfigDict(frozen=True)

    context_tokens: int | None = None
    """The size of the context, which holds a call's prompt and its reply."""
    pictures_per_call: int | None = None
    """The most pictures that the server takes in a call, apart from the context's limit."""
    picture_tokens: int | None = None
    """The tokens that a full-size frame takes."""
    thinking_tokens: int = 0
    """The tokens that are added to each reply's limit, for a model that thinks first."""
    refused: tuple[str, ...] = ()
    """The request fields that the server refused, and that are no longer sent."""
    calls_tools: bool | None = None
    """Whether the server has tool calling. If not, tools are offered in the prompt."""
    learned_at: float | None = None
    """The Unix time at which the first of these was learned. They are forgotten a day later."""
