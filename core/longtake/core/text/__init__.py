"""Parses and formats text: URLs, stream names, times, ages, languages and search words."""
