"""Validates the `[[streams]]` of a settings file: the live sources for `serve` to run."""

from difflib import get_close_matches
from typing import Self
from urllib.parse import quote

from pydantic import BaseModel, ConfigDict, PositiveInt, SecretStr, ValidationError, model_validator

from longtake.core.errors import InputError
from longtake.core.schema.stage_fields import with_stage_flags
from longtake.core.text import urls
from longtake.core.text.ages import Age
from longtake.core.text.stream_names import check_name


@with_stage_flags
class ListedStream(BaseModel):
    """A live source that `serve` keeps running."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    name: str
    url: SecretStr
    user: str | None = None
    password: SecretStr | None = None
    headers: dict[str, SecretStr] = {}
    captions: bool = True
    speech: bool = True
    ocr: bool = True
    audio_track: PositiveInt | None = None
    programme: PositiveInt | None = None
    keep: Age | None = None

    @model_validator(mode="after")
    def _validate(self) -> Self:
        try:
            check_name(self.name)
            urls.parse(self.address)
            urls.check_headers(self.plain_headers)
        except InputError as error:
            raise ValueError(f"for {self.name[:40]!r}, {error}") from None
        return self

    @property
    def address(self) -> str:
        """The URL, with the login in it."""
        url = self.url.get_secret_value().strip()
        if self.user is None and self.password is None:
            return url
        login = (self.user or "", self.password.get_secret_value() if self.password else "")
        userinfo = ":".join(quote(part, safe="") for part in login)
        return urls.without_login(url).replace("://", f"://{userinfo}@", 1)

    @property
    def plain_headers(self) -> dict[str, str]:
        return {name: value.get_secret_value().strip() for name, value in self.headers.items()}


def explain_stream(error: ValidationError) -> str:
    """Describe a bad stream. A misspelt key is named first, since it makes another seem missing."""
    fault = max(error.errors(), key=lambda detail: detail["type"] == "extra_forbidden")
    _, number, key = (*fault["loc"], 0, "")[:3]
    where = f"stream {int(number) + 1} in the settings"
    if fault["type"] != "extra_forbidden":
        return f"{where} has a bad {key}: {fault['msg'].lower()}"
    close = get_close_matches(str(key).lower(), ListedStream.model_fields, 1)
    remedy = f"did you mean {close[0]}?" if close else "remove it, or move it above [[streams]]"
    return f"{where} has an unknown key {key!r}; {remedy}"
