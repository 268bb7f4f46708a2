"""Matches a watch against journal entries. Each kind of watch has its own module."""
