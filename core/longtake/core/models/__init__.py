"""The models: their interfaces, their scheduler, and the local and endpoint implementations."""
