"""A source's URL: which are understood, which are allowed, and what of one may be shown."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from hashlib import sha256
from urllib.parse import SplitResult, unquote, urlsplit

from longtake.core.errors import InputError
from longtake.core.text import url_paths

DEFAULT_PORTS = {
    "http": 80,
    "https": 443,
    "rtsp": 554,
    "rtsps": 322,
    "rtmp": 1935,
    "rtmps": 443,
    "udp": None,
}
_SCHEME = re.compile(r"([a-z][a-z0-9+.-]*)://", re.IGNORECASE)
# The names of parameters that let a caller in, as opposed to those that choose what is sent.
_CREDENTIAL = re.compile(
    r".*(token|secret|signature|password|passwd|jwt|hmac|session_?id).*|(.*[-_])?(auth|sig|sign)|"
    r"(api|access|auth|app)[-_]?key|pass|pwd|user(name)?|usr|login(pas|use)?|session|nonce|"
    r"exp|expires?|expiry|valid(from|to)|policy|key-pair-id|x-(amz|goog)-.*|hdn(ts|tl|ea)|"
    r"wmsauthsign|authorization|(tx|ws)time|md5",
    re.IGNORECASE,
)
# Some cameras, and some CDNs, take them in the path.
_CREDENTIAL_IN_PATH = re.compile(
    r"(password|passwd|pass|pwd|token|hdnt[ls]|jsessionid)=.*?(?=[/&;]|_[a-z]+=|$)", re.IGNORECASE
)
_PIN = re.compile(r"#sha256=(.*)", re.IGNORECASE)


def without_password(text: str) -> str:
    """For a mistyped URL, which is taken for a path."""
    if mistyped := re.search(r"\b(rtsps?|rtmps?|https?)(:/?|//?)(?=[^/\s]+/)", text, re.IGNORECASE):
        rest = text[mistyped.end() :]
        if ":" in mistyped[2] or re.match(r"[^/]*[.:@]", rest):
            text = text[: mistyped.end()] + redacted(f"{mistyped[1]}://{rest}").partition("://")[2]
    return re.sub(r":[^:/@\s]+@", ":***@", text)


def is_url(source: str) -> bool:
    """An s3:// object is read as a file is."""
    return bool(_SCHEME.match(source)) and not source.startswith("s3://")


def parse(url: str) -> SplitResult:
    """No refusal repeats the URL, which may hold a password."""
    if not (found := _SCHEME.match(url)):
        raise InputError("a URL must begin with its scheme, such as rtsp://")
    scheme = found[1].lower()
    if scheme not in DEFAULT_PORTS:
        raise InputError(
            f"{scheme[:20]}:// is not read; use a path, s3, {', '.join(DEFAULT_PORTS)}, or pipe it "
            "through ffmpeg to `longtake index -`"
        )
    try:
        parts = urlsplit(url)
        is_sound = re.fullmatch(r"[\w.:-]+", parts.hostname or "") and port_of(parts)
    except ValueError:
        is_sound = None
    if not is_sound or not url.isprintable() or re.search(r"[\s\\]", url):
        raise InputError(
            f"the URL must look like {scheme}://host:port/path, with spaces and a password's "
            "signs percent-encoded"
        )
    return parts


def pin_of(url: str) -> str | None:
    """Return the SHA-256 of the one certificate that the URL says to trust, in hexadecimal."""
    if not (pin := _PIN.search(url)):
        return None
    digest = unquote(pin[1]).replace(":", "").lower()
    if not re.fullmatch(r"[\da-f]{64}", digest):
        raise InputError("#sha256= must be followed by a certificate's 64 hexadecimal digits")
    return digest


def without_pin(url: str) -> str:
    return _PIN.sub("", url)


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not (
            re.fullmatch(r"[\w-]+", name, re.ASCII) and re.fullmatch(r"[!-~]([ -~]*[!-~])?", value)
        ):
            raise InputError("a header needs a name of letters and dashes, and one line of ASCII")


def port_of(parts: SplitResult) -> int | None:
    return DEFAULT_PORTS.get(parts.scheme) if parts.port is None else parts.port


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def redacted(url: str, name: str | None = None) -> str:
    """Leave out the login, the query, and whatever in the path may be a secret.

    The part that is the stream's `name` is none.
    """
    scheme, host, path = split(url)
    is_rtmp = scheme.startswith("rtmp")
    return f"{scheme}://{host}{url_paths.without_secrets(path, name, ends_in_a_key=is_rtmp)}"


def redacted_in(text: str, url: str) -> str:
    """Hide the secrets of this URL's path wherever a message quotes it."""
    scheme, host, _ = split(url)
    return re.sub(rf"{re.escape(f'{scheme}://{host}')}/\S*[^\s,;]", lambda m: redacted(m[0]), text)


def split(url: str) -> tuple[str, str, str]:
    """Return the scheme, the host with any port, and the path, even of a URL that is malformed."""
    scheme, _, rest = url.partition("://")
    # With a stray / or ? in it, a password passes for a port and a path.
    if re.match("[^/?#@]*:[^@=]*[/?#][^@=]*@", rest):
        rest = rest.rpartition("@")[2]
    host, slash, path = re.split("[?#]", rest)[0].partition("/")
    return scheme.lower(), host.rpartition("@")[2], slash + path


def fingerprint(url: str) -> str:
    """Identify the feed at a URL, whatever login or token opens it."""
    parts = urlsplit(url)
    path = _CREDENTIAL_IN_PATH.sub(r"\1=", parts.path) or "/"
    query = sorted(each for each in parts.query.split("&") if each and not _lets_in(each))
    feed = f"{parts.scheme}://{parts.hostname}:{port_of(parts)}{path}?{'&'.join(query)}"
    return f"url-{sha256(feed.encode()).hexdigest()[:32]}"


def has_credentials(url: str) -> bool:
    """Say whether it holds anything that its fingerprint leaves out."""
    parts = urlsplit(url)
    in_path = _CREDENTIAL_IN_PATH.search(parts.path)
    in_query = any(map(_lets_in, parts.query.split("&")))
    return bool("@" in parts.netloc or in_path or in_query or _PIN.search(url))


def _lets_in(parameter: str) -> bool:
    name, _, value = map(unquote, parameter.partition("="))
    if name.lower() == "key":  # Some servers choose the camera by it.
        return "/" not in value and not url_paths.reads_as_words(value)
    return bool(_CREDENTIAL.fullmatch(name))


def is_allowed(url: str, hosts: Sequence[str]) -> bool:
    """Each of `hosts` is a name with any `*`, and may end in a port."""
    parts = parse(url)
    name = parts.hostname or ""
    name = f"({name})" if ":" in name else name
    patterns = (each.lower().replace("[", "(").replace("]", ")") for each in hosts)
    return any(
        fnmatchcase(f"{name}:{port_of(parts)}", each if re.search(r":\d+$", each) else f"{each}:*")
        for each in patterns
    )
