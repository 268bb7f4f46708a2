"""Opens S3 buckets from the standard `AWS_*` variables, and reads stored objects like files."""

import errno
import io
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, partial
from itertools import takewhile
from typing import Any, BinaryIO
from urllib.request import getproxies

import obstore
from obstore.exceptions import BaseError, PermissionDeniedError, UnauthenticatedError
from obstore.store import ObjectStore, S3Store

from longtake.core.errors import InputError
from longtake.core.network import TRUST_REMEDY, UNTRUSTED, is_untrusted, proxy_for
from longtake.core.telemetry.heartbeat import beat
from longtake.core.text.stream_names import is_printable

SCHEME = "s3://"
# With none of these set, obstore would contact the machine's metadata service unasked.
_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
    "AWS_SKIP_SIGNATURE",
)
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_SENT_AS_GIVEN = (
    "AWS_ACCESS_KEY",
    "AWS_SECRET",
    "AWS_SESSION_TOKEN",
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ENDPOINT",
)
_AMAZON = "https://s3.amazonaws.com"
_ALL_HOSTS = "*,0.0.0.0/0,::/0"
# Where a container or a machine is given its credentials, over plain HTTP.
_CREDENTIAL_HOSTS = "localhost,127.0.0.0/8,169.254.0.0/16,::1,fc00::/7"
# Few requests for a long read, and little waste on a seek.
_READ_AHEAD_BYTES = 2 * 1024 * 1024
_CAUSE_CHARACTERS = 240

REFUSALS = (PermissionDeniedError, UnauthenticatedError)


def open_bucket(bucket: str, prefix: str = "") -> S3Store:
    if not any(map(os.environ.get, _CREDENTIALS)):
        raise InputError("S3 needs credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    for name, value in os.environ.items():
        # obstore would panic. A Secret that is made from a file often ends in a line break.
        if name.startswith(_SENT_AS_GIVEN) and not re.fullmatch(r"[!-~]*", value):
            raise InputError(
                f"{name} holds a space, a line break or another odd character; remove it"
            )
    endpoint = next(filter(None, map(os.environ.get, _ENDPOINTS)), None)
    if endpoint and ("@" in endpoint or not endpoint.startswith(("http://", "https://"))):
        raise InputError("AWS_ENDPOINT_URL must look like https://host:port, with no password")
    server = endpoint or _AMAZON
    named = os.environ.get("AWS_PROXY_URL")
    proxy = None if named else proxy_for(server)
    # obstore uses the environment's proxy unless given one. For none, give one that excludes all.
    excluded = f"{_CREDENTIAL_HOSTS},{getproxies().get('no', '')}" if proxy else _ALL_HOSTS
    route: Any = {"proxy_url": proxy or server, "proxy_excludes": excluded}
    try:
        return S3Store(
            bucket,
            prefix=prefix.strip("/") or None,
            client_options={
                "allow_http": bool(endpoint and endpoint.startswith("http://")),
                "connect_timeout": timedelta(seconds=5),
                "timeout": timedelta(seconds=60),
                **({} if named else route),
            },
            # Enough for a dropped connection. The caller reports a longer outage, and retries.
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=10)},
        )
    except (BaseError, ValueError) as error:
        raise InputError(f"cannot use S3 ({cause_of(error)}); check the AWS_* variables") from None


def split_url(url: str) -> tuple[str, str]:
    """Split an s3:// URL into bucket and key. As in the AWS CLI, the key is not percent-decoded."""
    bucket, _, key = url.removeprefix(SCHEME).partition("/")
    if not bucket or not all(char.isalnum() or char in ".-_" for char in bucket):
        raise InputError("an S3 address must look like s3://bucket/key, with no password")
    if not is_printable(key) or (key and {"", ".", ".."} & set(key.rstrip("/").split("/"))):
        raise InputError(
            "an S3 key cannot hold a control character, or a part that is empty or dots"
        )
    return bucket, key


def cause_of(error: Exception) -> str:
    """Return obstore's error on one line, without the server's reply, which may quote a key."""
    if is_untrusted(error):
        return f"{UNTRUSTED}: {TRUST_REMEDY}"
    return str(error).partition("\n")[0].partition("<?xml")[0].strip()[:_CAUSE_CHARACTERS]


@dataclass(frozen=True)
class StoredFile:
    """A stored object that can be opened and read like a file, raising `OSError` as one would."""

    store: ObjectStore
    key: str
    shown_as: str
    later_parts: tuple[str, ...] = ()
    """The keys of a split file's other parts. All but the last have the size of the first."""

    def __str__(self) -> str:
        return self.shown_as

    def open(self) -> BinaryIO:
        return io.BufferedReader(_RangeReader(self), _READ_AHEAD_BYTES)

    def neighbours(self, start: str) -> list[str]:
        """List the files in this file's folder whose names begin with `start`, and only those."""
        folder = posixpath.dirname(self.key)
        first = posixpath.join(folder, start)
        with _raising_os_errors():
            pages = obstore.list(self.store, folder or None, offset=first)
            listed = (item["path"] for page in pages for item in page)
            keys = takewhile(lambda key: key.startswith(first), listed)
            return [posixpath.basename(key) for key in keys if posixpath.dirname(key) == folder]


class _RangeReader(io.RawIOBase):
    def __init__(self, file: StoredFile) -> None:
        self._store, self._keys = file.store, (file.key, *file.later_parts)
        self._head = cache(partial(obstore.head, file.store))
        self._position = 0
        with _raising_os_errors():
            self._part_size = self._head(file.key)["size"]
            last_size = self._head(self._keys[-1])["size"]
        self._size = self._part_size * len(file.later_parts) + last_size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._position >= self._size:
            return 0
        number, start = divmod(self._position, self._part_size)
        with _raising_os_errors():
            part = self._head(key := self._keys[number])
            if (end := min(part["size"], start + len(buffer))) <= start:
                return 0
            # An object that is replaced meanwhile must not be read as a mix of two versions.
            options: Any = {"range": (start, end), "if_match": part["e_tag"]}
            content = obstore.get(self._store, key, options=options).bytes()
        buffer[: len(content)] = memoryview(content)
        self._position += len(content)
        return len(content)


@contextmanager
def _raising_os_errors() -> Iterator[None]:
    beat()
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(errno.ENOENT, "no such object") from None
    except BaseError as error:
        # obstore has no error class for a refused listing.
        if isinstance(error, REFUSALS) or "403 Forbidden" in str(error):
            raise PermissionError(errno.EACCES, "access denied") from None
        raise ConnectionError(errno.EIO, cause_of(error)) from None
