"""Words a count of things."""


def counted(count: int, thing: str) -> str:
    """Return "1 call" or "1,200 calls", for a noun whose plural adds an s."""
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
