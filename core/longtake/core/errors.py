"""Errors, classified by what the caller should do next. Each message is one line for a user."""


class LongtakeError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


class InputError(LongtakeError):
    """The request, file or setting is wrong. Repeating it unchanged will not help."""


class NotFound(InputError):
    """The named stream or entity does not exist."""


class NeedsConfirmation(InputError):
    """The request may be a mistake. The message says how to confirm it and send it again."""


class AccessDenied(InputError):
    """A token or key was refused, or does not allow this."""


class Unavailable(LongtakeError):
    """A model, a server or the disk cannot be used now. The same work may succeed later."""

    def __init__(self, message: str, delay: float | None = None) -> None:
        super().__init__(message)
        self.delay = delay
        """How many seconds the server asked callers to wait before they retry."""


class RateLimited(Unavailable):
    """An endpoint is working, but has asked for fewer calls."""


class BadReply(LongtakeError):
    """A model gave no usable reply to this one request."""


class LimitLearned(BadReply):
    """A request was too large, and the model's limits are now lower. Plan it again to fit them."""


class BadMedia(InputError):
    """A source or a stored clip cannot be decoded."""


class Stopped(LongtakeError):
    """The work was interrupted because its stream or its process is stopping."""
