"""Parsers for the parts of media formats that PyAV does not expose."""
