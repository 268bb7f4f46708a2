"""Saves the endpoints that a library's owner sets, and adds them beneath the other settings."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    SecretStr,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    field_serializer,
)

from longtake.core.config.field_types import ExtraBody, ExtraHeaders, Key, Url
from longtake.core.config.settings import (
    PREFIX,
    Ability,
    Settings,
)
from longtake.core.disk import sync
from longtake.core.errors import InputError, Unavailable

FILE_NAME = "endpoints.json"
ChatRole = Literal["vlm", "llm"]
Origin = Literal["argument", "variable", "file", "saved", "default"]
ModelName = Annotated[
    str, StringConstraints(strip_whitespace=True, max_length=300, pattern=r"^[^\p{Cc}]+$")
]


class SavedEndpoint(BaseModel):
    """One role's settings, without their `vlm_` or `llm_`. They are used together or not at all."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    url: Url
    model: ModelName
    key: Key | None = None
    ability: Ability | None = None
    headers: ExtraHeaders = {}
    extra_body: ExtraBody = {}

    @field_serializer("key")
    def _reveal_key(self, key: SecretStr | None) -> str | None:
        return key.get_secret_value() if key else None

    @field_serializer("headers")
    def _reveal_headers(self, headers: dict[str, SecretStr]) -> dict[str, str]:
        return {name: value.get_secret_value() for name, value in headers.items()}

    def as_settings(self, role: ChatRole) -> dict[str, Any]:
        return {f"{role}_{name}": value for name, value in self}


SavedEndpoints = dict[ChatRole, SavedEndpoint]


class LoadedSettings(Settings):
    """Settings that include the library's saved endpoints, and know where each value came from."""

    _origins: Mapping[str, Origin] = {}
    _saved_file: Path

    @classmethod
    def from_values(cls, values: Mapping[str, Any], origins: Mapping[str, Origin]) -> Self:
        settings = cls(**values)
        settings._origins, settings._saved_file = origins, settings.home / FILE_NAME
        return settings.refreshed()

    @property
    def saved_file(self) -> Path:
        return self._saved_file

    def origin(self, name: str) -> Origin:
        return self._origins.get(name, "default")

    def _is_saved(self, name: str) -> bool:
        return self.origin(name) == "saved"

    def place(self, name: str) -> str:
        """Name a setting that was given, as it was given."""
        if (origin := self.origin(name)) == "variable":
            return PREFIX + name.upper()
        return f"{name} in the settings file" if origin == "file" else f"the argument {name}"

    def overriding(self, role: ChatRole) -> str | None:
        """Return a setting that was given for this role, and so rules out a saved endpoint."""
        given = [name for name, origin in self._origins.items() if origin != "saved"]
        # With no address of its own, the LLM's key would go to the VLM's.
        roles = ("vlm", "llm") if role == "vlm" and "llm_url" not in given else (role,)
        names = (f"{each}_{field}" for each in roles for field in SavedEndpoint.model_fields)
        return next((name for name in names if name in given), None)

    def read_saved(self) -> SavedEndpoints:
        """Read the saved endpoints. A cluster has none, since its workers could not read them."""
        if self.kafka_brokers:
            return {}
        try:
            content = self._saved_file.read_bytes()
            return TypeAdapter(SavedEndpoints).validate_json(content)
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise InputError(f"cannot read {self._saved_file}: {error.strerror}") from error
        except ValidationError:
            # Not chained, since pydantic's own text quotes the content, which may hold a key.
            raise InputError(
                f"{self._saved_file} is damaged; delete it, and set the models again"
            ) from None

    def write_saved(self, saved: SavedEndpoints) -> None:
        """Replace the saved endpoints, in a file that only this user can read."""
        path = self._saved_file
        try:
            with NamedTemporaryFile(dir=path.parent, prefix=path.name, delete=False) as staged:
                try:
                    staged.write(TypeAdapter(SavedEndpoints).dump_json(saved, indent=2))
                    staged.flush()
                    os.fsync(staged.fileno())
                    Path(staged.name).replace(path)
                finally:
                    Path(staged.name).unlink(missing_ok=True)
            sync(path.parent)
        except OSError as error:
            raise Unavailable(
                f"cannot write {path} ({error.strerror}); check its folder's free space"
            ) from error

    def refreshed(self) -> Self:
        """Return these settings with the endpoints that are saved now."""
        return self.with_saved(self.read_saved())

    def trying(self, role: ChatRole, endpoint: SavedEndpoint) -> Self:
        """Return these settings as if this endpoint were saved, and nothing overrode it."""
        values = endpoint.as_settings(role)
        changed = self.model_copy(update=values)
        changed._origins = {**self._origins, **dict.fromkeys(values, "saved")}
        return changed

    def with_saved(self, saved: SavedEndpoints) -> Self:
        """Return these settings with other saved endpoints. A role that was given is kept."""
        origins: dict[str, Origin] = {k: v for k, v in self._origins.items() if v != "saved"}
        values = {
            name: Settings.model_fields[name].default for name in self._origins.keys() - origins
        }
        for role, endpoint in saved.items():
            if (given := self.overriding(role)) is None:
                values |= endpoint.as_settings(role)
                origins |= dict.fromkeys(endpoint.as_settings(role), "saved")
            elif given not in (f"{role}_url", f"{role}_model"):
                # Joining the two could send a key to an address that it was not meant for.
                raise InputError(
                    f"{self.place(given)} is set with no address, and the library has a saved "
                    f"endpoint; set {role}_url and {role}_model beside it, or remove it and use "
                    "`longtake models set`"
                )
        changed = self.model_copy(update=values)
        changed._origins = origins
        return changed
