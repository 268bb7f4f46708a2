"""An HTTP client of the service behind an open library."""

import httpx2


def owner_client(home, path=""):
    """Return a client with the owner's token, whose URLs are relative to `path`."""
    address, token = ((home / name).read_text().strip() for name in ("address", "token"))
    headers = {"Authorization": f"Bearer {token}"}
    return httpx2.Client(base_url=address + path, headers=headers, trust_env=False)
