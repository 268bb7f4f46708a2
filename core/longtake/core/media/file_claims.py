"""What a client says of a file, so that a service can tell whether it has that file already."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import parse_qsl, urlencode

from longtake.core.errors import InputError
from longtake.core.media.fingerprints import content_key
from longtake.core.schema.streams import Content

_CONTENT = re.compile("([0-9]{1,18})-([0-9a-f]{32})-([0-9a-f]{32})")


@dataclass(frozen=True)
class FileClaim:
    fingerprint: str
    version: str | None = None
    content: Content | None = None
    subtitles: str | None = None
    """The digest of the subtitle file beside it."""

    def __str__(self) -> str:
        content = self.content and content_key(self.content)
        fields = {"version": self.version, "content": content, "subtitles": self.subtitles}
        return f"{self.fingerprint}?{urlencode({k: v for k, v in fields.items() if v})}"

    @classmethod
    def parse(cls, text: str) -> Self:
        fingerprint, _, query = text.partition("?")
        fields, content = dict(parse_qsl(query)), None
        if "content" in fields:
            if not (found := _CONTENT.fullmatch(fields["content"])):
                raise InputError("that fingerprint's content is malformed; upload the file")
            content = Content(size=int(found[1]), head=found[2], body=found[3])
        return cls(fingerprint, fields.get("version"), content, fields.get("subtitles"))
