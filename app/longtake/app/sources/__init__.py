"""Adds sources to a library, and recognises those that it has already."""
