"""Decodes a text file whose encoding is not known."""


def decode_text(content: bytes) -> str:
    """Decode Unicode or a legacy code page. Raises `UnicodeDecodeError` for what is not text."""
    import chardet  # It takes a sixth of a second, and most commands read no such file.

    found = chardet.detect(content, max_bytes=max(1, len(content)), prefer_superset=True)
    return content.decode(found["encoding"] or "utf-8")
