"""Chooses the proxy for a URL, and recognises certificate errors, for every network client."""

import ssl
from importlib.util import find_spec
from ipaddress import ip_address
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from longtake.core.errors import InputError

UNTRUSTED = "its certificate is not trusted"
TRUST_REMEDY = "check the address, or name the certificate of its authority in SSL_CERT_FILE"
# The messages of OpenSSL, and of the TLS library under obstore.
_CERTIFICATE_ERRORS = (
    "CERTIFICATE_VERIFY_FAILED",
    "invalid peer certificate",
    "InvalidCertificate",
)
_LOCAL_ENDINGS = (".localhost", ".local", ".svc")


def proxy_for(url: str, *, is_public: bool = False) -> str | None:
    """Return the proxy that the environment names for a URL, or None to connect directly.

    Plain HTTP goes direct unless the request `is_public`, since a proxy could read it. Requests
    to this machine or its own network always go direct.
    """
    parts, proxies = urlsplit(url), getproxies()
    kind = next((scheme for scheme in (parts.scheme, "all") if proxies.get(scheme)), None)
    if kind is None or not (parts.scheme == "https" or is_public):
        return None
    if _is_local(parts.hostname or "") or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    return _validated_proxy(kind, proxies[kind])


def check_proxies() -> None:
    """Raise `InputError` if a proxy variable in the environment is not usable."""
    proxies = getproxies()
    for kind in ("http", "https", "all"):
        if proxies.get(kind) and proxies.get("no") != "*":
            _validated_proxy(kind, proxies[kind])


def is_untrusted(error: BaseException | None) -> bool:
    """Say whether an error, or one of its causes, is a server's certificate being refused."""
    while error is not None:
        if isinstance(error, ssl.SSLCertVerificationError):
            return True
        if any(sign in str(error) for sign in _CERTIFICATE_ERRORS):
            return True
        error = error.__cause__ or error.__context__
    return False


def _is_local(host: str) -> bool:
    try:
        return not ip_address(host).is_global
    except ValueError:
        return "." not in host.rstrip(".") or host.rstrip(".").endswith(_LOCAL_ENDINGS)


def _validated_proxy(kind: str, given: str) -> str:
    """Return a proxy's URL. Errors do not quote it, since it may hold a password."""
    proxy, variable = given if "://" in given else f"http://{given}", f"{kind.upper()}_PROXY"
    try:
        parts = urlsplit(proxy)
        is_valid = parts.hostname and parts.port != 0
    except ValueError:
        is_valid = None
    if not is_valid or parts.scheme not in ("http", "https", "socks5", "socks5h"):
        raise InputError(f"{variable} must look like http://host:port or socks5://host:port")
    if parts.scheme.startswith("socks") and not find_spec("socksio"):
        raise InputError(
            f"{variable} names a SOCKS proxy, which needs the package socksio; install that, or "
            "unset it"
        )
    return proxy
