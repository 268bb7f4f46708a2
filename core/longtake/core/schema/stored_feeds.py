"""Brings a stored stream that has a URL into line with today's rules for showing and knowing it."""

from typing import Any

from longtake.core.text import urls
from longtake.core.text.stream_names import is_secret_from


def as_of_today(stream: Any) -> Any:
    """Take a stream's JSON. What is not such a stream is left for its validation to judge."""
    match stream:
        case {
            "id": str(id_),
            "name": str(name),
            "source": {"address": {"url": str(url)}} as source,
        }:
            derived = {"path": urls.shown(url), "fingerprint": urls.fingerprint(url)}
            stream = stream | {"source": source | derived}
            # An entry with no such field was named after its URL's last part, whatever that was.
            if "former_name" not in stream and is_secret_from(url, name):
                stream |= {"name": f"{urls.split(url)[1]}-{id_[:6]}", "former_name": name}
    return stream
