"""Checks a source's TLS certificate against the known authorities, or against a pinned hash."""

import ssl
from contextlib import suppress
from hashlib import sha256

import httpx2

from longtake.core.errors import Unavailable
from longtake.core.network import UNTRUSTED
from longtake.core.text import urls

# OpenSSL's X509_V_FLAG_NO_CHECK_TIME. A camera with a wrong clock misdates its certificate.
_AT_ANY_TIME = 0x200000


def context_for(url: str, timeout: float) -> ssl.SSLContext:
    """Return the TLS context for a URL. Raise `OSError` if a pinned certificate is unreachable."""
    if not (pin := urls.pin_of(url)):
        return httpx2.create_ssl_context()
    certificate = _certificate_at(url, timeout)
    if (digest := sha256(certificate).hexdigest()) != pin:
        raise Unavailable(
            f"{urls.redacted(url)} is not read, since {UNTRUSTED}: it is not the one in the "
            f"address; if you have replaced it, end the address with #sha256={digest}"
        )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _AT_ANY_TIME
    context.load_verify_locations(cadata=certificate)
    return context


def untrusted_error(url: str, timeout: float) -> Unavailable:
    """Return the error for a refused certificate, which tells the user how to pin it."""
    digest = "its SHA-256"
    with suppress(OSError):
        digest = sha256(_certificate_at(url, timeout)).hexdigest()
    return Unavailable(
        f"{urls.redacted(url)} is not read, since {UNTRUSTED}; if it is the source's own, end "
        f"the address with #sha256={digest}"
    )


def _certificate_at(url: str, timeout: float) -> bytes:
    parts = urls.parse(url)
    place = (parts.hostname or "", urls.port_of(parts) or 0)
    return ssl.PEM_cert_to_DER_cert(ssl.get_server_certificate(place, timeout=timeout))
