"""Stores people as a log in the archive, of which each process keeps a copy in SQLite."""
