"""The MCP server, which offers a library to an assistant as tools."""
