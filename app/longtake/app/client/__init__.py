"""The Python interface, `Library`: a client of the HTTP API. The MCP server is built on it."""
