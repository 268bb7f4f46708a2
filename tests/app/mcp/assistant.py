"""An MCP client of a server in this process, as blocking calls."""

import base64
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client

from longtake.app.cli.shared.session import CommandLibrary
from longtake.app.mcp.offered import OfferedStreams
from longtake.app.mcp.opening import IdleClosingLibrary
from longtake.app.mcp.server import create_server
from longtake.app.resources.home import Home
from longtake.core.config.loading import load_settings
from longtake.core.media.pictures import from_jpeg


class Assistant:
    def __init__(self, server):
        self.server = server

    def result(self, tool, **arguments):
        async def call():
            async with Client(self.server) as client:
                return await client.call_tool(tool, arguments)

        with start_blocking_portal() as portal:  # Playwright runs a loop in this thread.
            return portal.call(call)

    def text(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, text_of(result)
        return text_of(result)

    def fields(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, text_of(result)
        return result.structured_content

    def refusal(self, tool, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, text_of(result)
        return text_of(result)


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def pictures_of(result):
    return [from_jpeg(base64.b64decode(b.data)) for b in result.content if b.type == "image"]


@contextmanager
def assistant_for(*streams, exports=None, **settings):
    """Yield a client of the library that the settings name, confined to `streams` if any."""
    loaded = load_settings(None, **settings)
    library = IdleClosingLibrary(lambda: CommandLibrary(loaded), Home(loaded.home))
    try:
        yield Assistant(create_server(OfferedStreams(library, streams), loaded, ["serve"], exports))
    finally:
        library.close_if_unused()
