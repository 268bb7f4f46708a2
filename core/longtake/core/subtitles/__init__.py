"""Finds, parses and cleans subtitles. Nothing here imports PyAV, so a client can use it."""
