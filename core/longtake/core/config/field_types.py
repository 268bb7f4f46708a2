"""The types of settings' values, each with the check that says what is wrong with one."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    JsonValue,
    SecretStr,
)

from longtake.core.paths import absolute
from longtake.core.text.vocabulary import read_terms

_OWN_HEADERS = {"host", "content-length", "content-type", "transfer-encoding"}
_OWN_FIELDS = {"model", "messages", "stream", "tools", "n"}


def _http_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # Its message quotes what it took for the port, which may be a password.
        is_valid = False
    if not is_valid:
        raise ValueError("it must be an http:// or https:// address")
    if parts.username or parts.password or parts.query:
        raise ValueError("it must hold no password or query; give the key in its own setting")
    return parts.geturl().rstrip("/")


def _header_safe(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("it must be one line of ASCII characters")
    return SecretStr(text)


def _extra_headers(headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
    for name in headers:
        if not re.fullmatch(r"[\w-]+", name, re.ASCII):
            raise ValueError("a header's name must be letters, digits and dashes")
        if name.lower() in _OWN_HEADERS:
            raise ValueError(f"longtake sets {name} itself; remove it")
    return headers


def _extra_fields(fields: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if own := sorted(fields.keys() & _OWN_FIELDS):
        raise ValueError(f"longtake sets {own[0]} itself; remove it")
    return fields


def _recased(convert: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda text: convert(text.strip()) if isinstance(text, str) else text)


def _bucket_url(url: str) -> str:
    if not re.fullmatch(r"s3://[\w.-]+(/[^/]+)*/?", url := url.strip()):
        raise ValueError("it must look like s3://bucket/prefix")
    return url.rstrip("/")


def _root(root: object) -> object:
    if not isinstance(root, str | os.PathLike):
        return root
    return _bucket_url(str(root)) if "://" in str(root) else str(absolute(root))


def _brokers(given: object) -> object:
    listed = given.replace(",", " ").split() if isinstance(given, str) else given
    for broker in listed if isinstance(listed, list) else ():
        found = re.fullmatch(r"([\w.-]+|\[[\da-fA-F:]+\])(?::(\d{1,5}))?", str(broker))
        if not found or not 0 < int(found[2] or 1) < 65536:
            raise ValueError("it must be host:port addresses with commas between, and no scheme")
    return listed


Mechanism = Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], _recased(str.upper)]
Url = Annotated[str, AfterValidator(_http_url)]
Key = Annotated[SecretStr, AfterValidator(_header_safe)]
ExtraHeaders = Annotated[dict[str, Key], AfterValidator(_extra_headers)]
ExtraBody = Annotated[dict[str, JsonValue], AfterValidator(_extra_fields)]
AbsolutePath = Annotated[Path, AfterValidator(absolute)]
BucketUrl = Annotated[str, AfterValidator(_bucket_url)]
SourceRoot = Annotated[str, BeforeValidator(_root)]
Brokers = Annotated[list[str], BeforeValidator(_brokers)]
Terms = Annotated[list[str], BeforeValidator(read_terms)]
AnyCase = _recased(str.lower)
