"""Validates sources' URLs, checks them against allowed hosts, and hides their secrets.

Any part of a path could be a stream key or a password, so a part is hidden unless it is known to
be harmless: it is one of the words that servers commonly use, or it is the stream's name.
"""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from hashlib import sha256
from urllib.parse import SplitResult, unquote, urlsplit

from longtake.core.errors import InputError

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
# The names of query parameters that authenticate, as opposed to those that choose what is sent.
_CREDENTIAL = re.compile(
    r".*(token|secret|signature|password|passwd|jwt|hmac|session_?id).*|(.*[-_])?(auth|sig|sign)|"
    r"(api|access|auth|app)[-_]?key|pass|pwd|user(name)?|usr|login(pas|use)?|session|nonce|"
    r"exp|expires?|expiry|valid(from|to)|policy|key-pair-id|x-(amz|goog)-.*|hdn(ts|tl|ea)|"
    r"wmsauthsign|authorization|(tx|ws)time|md5",
    re.IGNORECASE,
)
# Some cameras, and some CDNs, take credentials in the path.
_CREDENTIAL_IN_PATH = re.compile(
    r"(password|passwd|pass|pwd|token|hdnt[ls]|jsessionid)=.*?(?=[/&;]|_[a-z]+=|$)", re.IGNORECASE
)
_PIN = re.compile(r"#sha256=(.*)", re.IGNORECASE)

HIDDEN = "***"
_GENERIC_NAMES = ("index", "master", "playlist", "main")
_USUAL_WORDS = (
    "api|audio|axis|cam|camera|cgi|bin|ch|channel|chunklist|feed|h26[45]|hls|index|live|main|"
    "manifest|master|media|mjpe?g|playlist|preview|profile|stream|streaming|sub|track|tv|video|vod"
)
_USUAL = re.compile(rf"(?:(?:{_USUAL_WORDS})s?\d{{0,3}}[-_]?)+|[a-z]\d?|\d{{1,4}}", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[A-Za-z][A-Za-z0-9]{1,5}$")
_CODEC_OR_SIZE = re.compile(r"h26[45]|\d{3,4}[pi]|4k", re.IGNORECASE)
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_SIGN_OF_A_KEY = re.compile(
    r"secret|token|passw|\bkey|key\b|[^\w .+'()-]|\d{5}|\d[a-z]|[a-z]\d{3}|(\w{4}-){3}|[a-z]{17}",
    re.IGNORECASE,
)
# A file's name may be almost anything but a long run of letters among digits, or a UUID.
_KEY_IN_A_FILE_NAME = re.compile(
    r"(?=[a-z\d]{16})[a-z\d]*?(?:\d+[a-z]+){3}|[\da-f]{8}(-[\da-f]{4}){3}|=", re.IGNORECASE
)
_LONGEST_PART = 64


def without_password(text: str) -> str:
    """Hide the secrets in a path that may be a mistyped URL, so that an error can quote it."""
    if mistyped := re.search(r"\b(rtsps?|rtmps?|https?)(:/?|//?)(?=[^/\s]+/)", text, re.IGNORECASE):
        rest = text[mistyped.end() :]
        if ":" in mistyped[2] or re.match(r"[^/]*[.:@]", rest):
            text = text[: mistyped.end()] + redacted(f"{mistyped[1]}://{rest}").partition("://")[2]
    return re.sub(r":[^:/@\s]+@", ":***@", text)


def is_url(source: str) -> bool:
    """Say whether a source is a URL. An s3:// address is not, since it is read like a file."""
    return bool(_SCHEME.match(source)) and not source.startswith("s3://")


def parse(url: str) -> SplitResult:
    """Validate and split a URL. Errors do not quote it, since it may hold a password."""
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
        is_valid = re.fullmatch(r"[\w.:-]+", parts.hostname or "") and port_of(parts)
    except ValueError:
        is_valid = None
    if not is_valid or not url.isprintable() or re.search(r"[\s\\]", url):
        raise InputError(
            f"the URL must look like {scheme}://host:port/path, with spaces and a password's "
            "signs percent-encoded"
        )
    return parts


def pin_of(url: str) -> str | None:
    """Return the hexadecimal SHA-256 of the certificate that a URL pins with `#sha256=`."""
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
        has_name = re.fullmatch(r"[\w-]+", name, re.ASCII)
        if not (has_name and re.fullmatch(r"[!-~]([ -~]*[!-~])?", value)):
            raise InputError("a header needs a name of letters and dashes, and one line of ASCII")


def port_of(parts: SplitResult) -> int | None:
    return DEFAULT_PORTS.get(parts.scheme) if parts.port is None else parts.port


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def redacted(url: str, name: str | None = None) -> str:
    """Return a URL that is safe to show: with no login, no query and no secret in its path.

    A part of the path that is the stream's `name` is not treated as a secret.
    """
    scheme, host, path = split(url)
    is_rtmp = scheme.startswith("rtmp")
    return f"{scheme}://{host}{_redacted_path(path, name, ends_in_a_key=is_rtmp)}"


def redacted_in(text: str, url: str) -> str:
    """Redact every URL in a message that has this URL's scheme and host."""
    scheme, host, _ = split(url)
    return re.sub(rf"{re.escape(f'{scheme}://{host}')}/\S*[^\s,;]", lambda m: redacted(m[0]), text)


def split(url: str) -> tuple[str, str, str]:
    """Return the scheme, the host with any port, and the path, even of a URL that is malformed."""
    scheme, _, rest = url.partition("://")
    # A password that holds / or ? would otherwise be parsed as a port and a path.
    if re.match("[^/?#@]*:[^@=]*[/?#][^@=]*@", rest):
        rest = rest.rpartition("@")[2]
    host, slash, path = re.split("[?#]", rest)[0].partition("/")
    return scheme.lower(), host.rpartition("@")[2], slash + path


def fingerprint(url: str) -> str:
    """Return an id for the feed at a URL, which stays the same when its login or token changes."""
    parts = urlsplit(url)
    path = _CREDENTIAL_IN_PATH.sub(r"\1=", parts.path) or "/"
    query = sorted(pair for pair in parts.query.split("&") if pair and not _is_credential(pair))
    feed = f"{parts.scheme}://{parts.hostname}:{port_of(parts)}{path}?{'&'.join(query)}"
    return f"url-{sha256(feed.encode()).hexdigest()[:32]}"


def has_credentials(url: str) -> bool:
    """Say whether a URL holds a login, a token or a certificate pin."""
    parts = urlsplit(url)
    in_path = _CREDENTIAL_IN_PATH.search(parts.path)
    in_query = any(map(_is_credential, parts.query.split("&")))
    return bool("@" in parts.netloc or in_path or in_query or _PIN.search(url))


def _is_credential(parameter: str) -> bool:
    name, _, value = map(unquote, parameter.partition("="))
    if name.lower() == "key":  # Some servers choose the camera by it.
        return "/" not in value and not reads_as_words(value)
    return bool(_CREDENTIAL.fullmatch(name))


def is_allowed(url: str, hosts: Sequence[str]) -> bool:
    """Say whether a URL matches one of `hosts`, which may hold `*` and end in a port."""
    parts = parse(url)
    name = parts.hostname or ""
    name = f"({name})" if ":" in name else name
    patterns = (host.lower().replace("[", "(").replace("]", ")") for host in hosts)
    with_ports = (host if re.search(r":\d+$", host) else f"{host}:*" for host in patterns)
    return any(fnmatchcase(f"{name}:{port_of(parts)}", pattern) for pattern in with_ports)


def _redacted_path(path: str, name: str | None, *, ends_in_a_key: bool) -> str:
    """Hide a path's unfamiliar parts, and those after them: a password may follow a user name."""
    parts, is_hiding, shown = _parts_of(path), False, []
    for number, part in enumerate(parts, 1):
        is_last, stem = number == len(parts), _stem(part)
        is_usual = _is_usual(stem) and not (ends_in_a_key and (is_last or number > 2))
        is_harmless = is_usual and (not is_hiding or (is_last and _is_file(part)))
        is_name = name is not None and stem in (name, re.sub(r"-\d+$", "", name))
        shown.append(part if is_harmless or is_name or not part else HIDDEN)
        is_hiding |= bool(part) and not is_usual
    return "/".join(shown)


def name_in(path: str) -> str | None:
    """Choose a name from a URL's path: its last descriptive part, unless that may be a secret."""
    parts = [part for part in _parts_of(path) if part]
    while parts and _stem(parts[-1]) in _GENERIC_NAMES:
        parts.pop()
    if not parts:
        return None
    *folders, last = parts
    may_follow_a_user = not _is_file(last) and not all(_is_usual(_stem(part)) for part in folders)
    return _stem(last) if reads_as_words(_stem(last)) and not may_follow_a_user else None


def file_name_in(path: str) -> str | None:
    """Return the file name in a download URL's path, or None if it may be a secret key."""
    last = _parts_of(path)[-1]
    if not _is_file(last):
        return name_in(path)
    name = unquote(last)
    return None if _KEY_IN_A_FILE_NAME.search(name[:255]) else name


def reads_as_words(text: str) -> bool:
    """Say whether text looks like ordinary words, as opposed to a random key."""
    if _is_usual(text):
        return True
    spaced = _CODEC_OR_SIZE.sub(" ", text.replace("_", " "))
    if len(text) > _LONGEST_PART or _SIGN_OF_A_KEY.search(spaced):
        return False
    words = [word for word in _WORD.findall(spaced) if word.isascii()]
    # One odd word is allowed, since it may be initials.
    odd = [word for word in words if len(word) < 3 or not re.search("[aeiouy]", word.lower())]
    return len(odd) < 2 and all(len(word) < 5 for word in odd)


def _parts_of(path: str) -> list[str]:
    """Split a path, dropping each part's `;parameters`, which may hold a session's id."""
    return [part.partition(";")[0] for part in path.split("/")]


def _stem(part: str) -> str:
    return _EXTENSION.sub("", unquote(part))


def _is_file(part: str) -> bool:
    return bool(_EXTENSION.search(part))


def _is_usual(stem: str) -> bool:
    return len(stem) <= _LONGEST_PART and bool(_USUAL.fullmatch(stem))
