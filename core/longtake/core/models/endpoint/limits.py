"""An endpoint's learned limits, and what fits in them. Importing this does not import openai."""

from pydantic import BaseModel, ConfigDict

DEFAULT_PICTURES = 16
REPLY_TOKENS = 1024
# What Ollama counts for any picture, when it decides which parts of a prompt to drop.
OLLAMA_PICTURE_TOKENS = 768
_PICTURES_SHARE = 2 / 3


class EndpointLimits(BaseModel):
    """What one model's replies at one address have shown. A field that is None is not known."""

    model_config = ConfigDict(frozen=True)

    context_tokens: int | None = None
    """The size of the context, which holds a call's prompt and its reply."""
    characters_per_token: float = 3
    """For planning calls. It falls when a text turns out to be denser, and does not fit."""
    pictures_per_call: int | None = None
    """The most pictures that the server takes in a call, apart from the context's limit."""
    picture_tokens: int | None = None
    """The tokens that a full-size frame takes."""
    thinking_tokens: int = 0
    """The tokens that are added to each reply's limit, for a model that thinks first."""
    thinking_off: bool = False
    """Whether the model is asked not to think, because its thinking overran the context."""
    refused: tuple[str, ...] = ()
    """The request fields that the server refused, and that are no longer sent."""
    calls_tools: bool | None = None
    """Whether the server has tool calling. If not, tools are offered in the prompt."""
    is_ollama: bool = False
    """Ollama drops parts of a prompt that is too long, and does not say so."""
    learned_at: float | None = None
    """The Unix time at which the first of these was learned. They are forgotten a day later."""

    @property
    def prompt_room(self) -> int | None:
        """The tokens that a prompt may take, so as to leave room for the reply."""
        if (context := self.context_tokens) is None:
            return None
        return context - min(REPLY_TOKENS + self.thinking_tokens, context // 2)

    @property
    def picture_room(self) -> int:
        """The tokens to allow for each picture."""
        least = OLLAMA_PICTURE_TOKENS if self.is_ollama or not self.picture_tokens else 0
        return max(least, self.picture_tokens or 0)

    @property
    def max_characters(self) -> int | None:
        return int(room * self.characters_per_token) if (room := self.prompt_room) else None

    def max_pictures(self, cap: int | None = None) -> int:
        """Return how many pictures fit beside a third of `max_characters`, and at least 1."""
        room = self.prompt_room
        bounds = [cap or DEFAULT_PICTURES, self.pictures_per_call]
        bounds.append(round(room * _PICTURES_SHARE) // self.picture_room if room else None)
        return max(1, min(bound for bound in bounds if bound is not None))
