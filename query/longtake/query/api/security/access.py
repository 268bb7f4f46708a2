"""Decides who may call the API, by which host name and origin, and what sources they may add."""

import hmac
import secrets
import time
from dataclasses import dataclass, field
from hashlib import sha256
from os.path import realpath
from typing import get_args

from anyio import CapacityLimiter, to_thread

from longtake.core.errors import AccessDenied, InputError
from longtake.core.storage.archive import Archive
from longtake.core.storage.keys import ENDED_SESSIONS_PREFIX
from longtake.core.text import urls
from longtake.query.schemas.service import Role
from longtake.query.schemas.streams import KNOWN_FILE

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
SESSION_SECONDS = 30 * 86400
_CODE_SECONDS = 900
_LOOKUPS_AT_ONCE = 16


class EndedSessions:
    """Stores signed-out cookies in the archive. Check a cookie's signature before passing it."""

    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        # A limiter of its own, so that long requests cannot hold up the page's sign-in checks.
        self._threads = CapacityLimiter(_LOOKUPS_AT_ONCE)

    async def has(self, cookie: str) -> bool:
        return await to_thread.run_sync(self._archive.exists, _key(cookie), limiter=self._threads)

    async def add(self, cookie: str) -> None:
        await to_thread.run_sync(self._add, cookie, limiter=self._threads)

    def _add(self, cookie: str) -> None:
        archive = self._archive
        archive.create(_key(cookie), b"")
        # Forget cookies a day after they expire, since replicas' clocks may differ.
        edge = f"{ENDED_SESSIONS_PREFIX}/{int(time.time()) - 86400:012d}"
        archive.delete_all([key for key in archive.keys(ENDED_SESSIONS_PREFIX) if key < edge])


def expiry_of(cookie: str) -> int:
    return int(cookie.partition(".")[0])


def _key(cookie: str) -> str:
    return f"{ENDED_SESSIONS_PREFIX}/{expiry_of(cookie):012d}-{sha256(cookie.encode()).hexdigest()}"


@dataclass(frozen=True)
class AccessPolicy:
    owner_token: str
    """The token in the library's folder. It may add any source: its owner can read any."""
    token: str | None
    read_token: str | None
    source_roots: list[str]
    source_hosts: list[str]
    server_names: list[str]
    ended: EndedSessions | None = None
    """The signed-out cookies. If this is None, as on a worker, no cookie is accepted."""
    _codes: dict[str, float] = field(default_factory=dict)

    def role_of_token(self, token: str) -> Role | None:
        return next((role for role, key in self._keys().items() if _equal(token, key)), None)

    def new_code(self) -> str:
        """Make the one-time code for a link that signs the owner in."""
        self._codes[code := secrets.token_urlsafe(24)] = time.time() + _CODE_SECONDS
        return code

    def role_of_code(self, code: str) -> Role | None:
        return "owner" if self._codes.pop(code, 0) > time.time() else None

    def cookie_for(self, role: Role) -> str:
        """Make a cookie, signed with the role's token so that it works on every replica."""
        return self._signed(role, f"{int(time.time()) + SESSION_SECONDS}.{secrets.token_hex(12)}")

    def role_of_cookie(self, cookie: str) -> Role | None:
        """Return the role of a validly signed, unexpired cookie. Callers also check `ended`."""
        session = cookie.rpartition(".")[0]
        signer = next(
            (role for role in self._keys() if _equal(cookie, self._signed(role, session))), None
        )
        return signer if signer and expiry_of(cookie) > time.time() else None

    def check_place(self, hostname: str | None, host: str, origin: str | None) -> None:
        """Refuse a request from another site's page, or to an unknown host name (DNS rebinding)."""
        if hostname not in (*LOOPBACK_NAMES, *(name.lower() for name in self.server_names)):
            raise AccessDenied("this service does not answer to that name; add it to server_names")
        if origin is not None and origin not in (f"http://{host}", f"https://{host}"):
            raise AccessDenied("requests from another site's pages are refused")

    def permitted_source(self, role: Role, source: str) -> str:
        """Return the source with symlinks resolved, or raise if this role may not add it."""
        if "\0" in source:
            raise InputError("a path cannot hold a null character")
        if role == "owner" or source.startswith(KNOWN_FILE):
            return source
        if urls.is_url(source):
            if not urls.is_allowed(source, self.source_hosts):
                raise AccessDenied("that host is not in the service's source_hosts; add it there")
            return source
        path = _real_path(source)
        roots = tuple(_real_path(root).rstrip("/") + "/" for root in self.source_roots)
        if not path.startswith(roots):
            raise AccessDenied("that source is outside the service's source_roots; add its folder")
        return path

    def permitted_hosts(self, role: Role) -> list[str] | None:
        """Return the hosts from which this role may add a URL. None means any."""
        return None if role == "owner" else list(self.source_hosts)

    def _keys(self) -> dict[Role, str]:
        keys = zip(get_args(Role), (self.owner_token, self.token, self.read_token), strict=True)
        return {role: key for role, key in keys if key}

    def _signed(self, role: Role, session: str) -> str:
        signature = hmac.digest(self._keys()[role].encode(), session.encode(), "sha256")
        return f"{session}.{signature.hex()}"


def _real_path(path: str) -> str:
    # S3 has no symlinks, and a key with a ".." part is refused when it is opened.
    return path if path.startswith("s3://") else realpath(path)


def _equal(given: str, expected: str) -> bool:
    return secrets.compare_digest(given.encode(), expected.encode())
