"""Runs every stage, and the API, in the one process that owns a library folder."""
