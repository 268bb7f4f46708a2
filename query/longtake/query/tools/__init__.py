"""The tools with which a model reads footage: the `agent` strategy's, and an MCP assistant's."""
