"""longtake's Python interface: `Library`, and the errors that it raises."""

from typing import TYPE_CHECKING

from longtake.core.errors import InputError, LongtakeError, NeedsConfirmation, Unavailable

__all__ = ["InputError", "Library", "LongtakeError", "NeedsConfirmation", "Unavailable"]

if TYPE_CHECKING:
    from longtake.app.client.library import Library
else:

    def __getattr__(name: str) -> object:
        """Import `Library` on first use, so that importing a submodule does not load it."""
        if name != "Library":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from longtake.app.client.library import Library

        return Library

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
