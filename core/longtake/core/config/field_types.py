"""The types of the settings, each with its validation."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, SecretStr

from longtake.core.paths import absolute


def _http_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("it must be an http:// or https:// address")
    if parts.username or parts.password or parts.query:
        raise ValueError("it must hold no password or query; give the key in its own setting")
    return parts.geturl().rstrip("/")


def _header_safe(secret: SecretStr) -> SecretStr:
    text = secret.get_secret_value().strip()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("it must be one line of ASCII characters")
    return SecretStr(text)


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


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


def _uppered(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


Mechanism = Annotated[Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"], BeforeValidator(_uppered)]
Url = Annotated[str, AfterValidator(_http_url)]
Key = Annotated[SecretStr, AfterValidator(_header_safe)]
AbsolutePath = Annotated[Path, AfterValidator(absolute)]
BucketUrl = Annotated[str, AfterValidator(_bucket_url)]
SourceRoot = Annotated[str, BeforeValidator(_root)]
Brokers = Annotated[list[str], BeforeValidator(_brokers)]
AnyCase = BeforeValidator(_lowered)
