"""Converts errors to HTTP statuses and response bodies, and back."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import Field

from longtake.core import errors
from longtake.query.schemas.base import ApiModel


class Problem(ApiModel):
    """The body of every error response."""

    error: str = Field(description="The kind of error")
    message: str


STATUSES: dict[type[errors.LongtakeError], int] = {
    errors.NotFound: 404,
    errors.AccessDenied: 403,
    errors.NeedsConfirmation: 409,
    errors.InputError: 400,
    errors.BadReply: 502,
    errors.Unavailable: 503,
    errors.Stopped: 503,
    errors.LongtakeError: 500,
}


def to_problem(error: errors.LongtakeError) -> tuple[int, Problem]:
    kind = next(kind for kind in STATUSES if isinstance(error, kind))
    return STATUSES[kind], Problem(error=kind.__name__, message=str(error))


def from_problem(problem: Problem) -> errors.LongtakeError:
    kind = next((kind for kind in STATUSES if kind.__name__ == problem.error), errors.LongtakeError)
    return kind(problem.message)


def unexpected(error: Exception) -> errors.LongtakeError:
    """Make the error for a bug in the service. It hides the original text, which may be secret."""
    return errors.LongtakeError(f"the service failed ({type(error).__name__}); see its log")


def invalid_request(faults: Sequence[Mapping[str, Any]]) -> errors.InputError:
    """Make an `InputError` from pydantic's first validation error, without quoting the value."""
    path = (part for part in faults[0]["loc"] if isinstance(part, str))
    field = next((part for part in path if part not in ("body", "query", "path")), "request")
    return errors.InputError(f"bad {field[:40]}: {faults[0]['msg'].removeprefix('Value error, ')}")
