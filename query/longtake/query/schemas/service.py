"""Schemas for signing in, and for the service's version and health checks."""

from typing import Literal

from pydantic import Field

from longtake.core.schema.captions import HourEstimate
from longtake.query.schemas.base import ApiModel, ApiRequest, Text

Role = Literal["owner", "editor", "viewer"]


class SignIn(ApiRequest):
    secret: Text = Field(description="A token, or the code in a one-time link")


class Session(ApiModel):
    role: Role | None = Field(description="A viewer can change nothing. Null when signed out")


class ServiceInfo(ApiModel):
    version: str
    models: dict[str, str]
    estimate: HourEstimate | None = Field(
        default=None, description="What an hour's captions take. Null with a local vision model"
    )
    people: bool = Field(default=False, description="New streams get `people` unless told not to")


class Check(ApiModel):
    name: str
    ok: bool
    detail: str = Field(description="What was found, and what to do if it is wrong")


class Checkup(ApiModel):
    checks: list[Check]
