import typer

from longtake.app.cli.shared.session import CommandLibrary, settings_of


def mcp(context: typer.Context) -> None:
    """Serve search, questions, summaries and frames to an assistant, by MCP on stdin and stdout."""
    from longtake.app.client.mcp_server import IdleClosingLibrary, create_server

    settings = settings_of(context)
    library = IdleClosingLibrary(lambda: CommandLibrary(settings))
    try:
        create_server(library).run("stdio")
    finally:
        library.close_if_unused()
