"""What every client shares: when a proxy is used, and how an untrusted certificate is told."""

import ssl
from importlib.util import find_spec
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from longtake.core.errors import InputError

UNTRUSTED = "its certificate is not trusted"
TRUST_REMEDY = "check the address, or name the certificate of its authority in SSL_CERT_FILE"
# OpenSSL's words, and those of the TLS library under obstore.
_SIGNS_OF_DISTRUST = ("CERTIFICATE_VERIFY_FAILED", "invalid peer certificate", "InvalidCertificate")
_LOCAL_ENDINGS = (".localhost", ".local", ".svc")


def proxy_for(url: str, *, is_public: bool = False) -> str | None:
    """Return the proxy that the environment names for a URL, if it may be used.

    A proxy can read plain HTTP, so that goes direct unless all of it `is_public`. So does
    whatever is for this machine or its own network.
    """
    parts, proxies = urlsplit(url), getproxies()
    kind = next((each for each in (parts.scheme, "all") if proxies.get(each)), None)
    if kind is None or not (parts.scheme == "https" or is_public):
        return None
    if _is_local(parts.hostname or "") or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return _checked(kind, proxies[kind])


def check_proxies() -> None:
    """Refuse any proxy in the environment that cannot be used."""
    proxies = getproxies()
    for kind in ("http", "https", "all"):
        if proxies.get(kind) and proxies.get("no") != "*":
            _checked(kind, proxies[kind])


def is_untrusted(error: BaseException | None) -> bool:
    """Say whether a failure, or any that led to it, is that of a server's certificate."""
    while error is not None:
        if isinstance(error, ssl.SSLCertVerificationError):
            return True
        if any(sign in str(error) for sign in _SIGNS_OF_DISTRUST):
            return True
        error = error.__cause__ or error.__context__
    return False


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host.rstrip(".") or host.rstrip(".").endswith(_LOCAL_ENDINGS)


def _checked(kind: str, given: str) -> str:
    """No refusal repeats the address, which may hold a password."""
    proxy, variable = given if "://" in given else f"http://{given}", f"{kind.upper()}_PROXY"
    try:
        parts = urlsplit(proxy)
        is_sound = parts.hostname and parts.port != 0
    except ValueError:
        is_sound = None
    if not is_sound or parts.scheme not in ("http", "https", "socks5", "socks5h"):
        raise InputError(f"{variable} must look like http://host:port or socks5://host:port")
    if parts.scheme.startswith("socks") and not find_spec("socksio"):
        raise InputError(
            f"{variable} names a SOCKS proxy, which needs the package socksio; install that, or "
            "unset it"
        )
    return proxy
