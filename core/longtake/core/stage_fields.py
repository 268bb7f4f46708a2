"""Adds a field for each stage to a pydantic model, so that a new stage needs no edit to it."""

import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, Field, create_model

from longtake.core.stages import OPTIONAL

M = TypeVar("M", bound=BaseModel)


def with_fields(names: Iterable[str], kind: Any, default: object) -> Callable[[type[M]], type[M]]:
    """Make a class decorator that adds whichever of these fields the class does not declare.

    Declare a field in the class when code reads it by name, so that mypy knows it.
    """

    def extend(model: type[M]) -> type[M]:
        fields: dict[str, Any] = {
            name: (kind, default) for name in names if name and name not in model.model_fields
        }
        if not fields:
            return model
        return create_model(
            model.__name__,
            __base__=model,
            __doc__=model.__doc__,
            __module__=model.__module__,
            **fields,
        )

    return extend


def with_stage_flags(model: type[M]) -> type[M]:
    """Give a model a boolean field, True by default, for each stage that can be switched off.

    The model itself declares the flag of an opt-in stage.
    """
    return with_fields((stage.flag for stage in OPTIONAL), bool, True)(model)


def omitted(default: object) -> Any:
    """Make a field that is not stored while it is empty, so an opt-in stage leaves no trace."""
    return Field(default=default, exclude_if=operator.not_)
