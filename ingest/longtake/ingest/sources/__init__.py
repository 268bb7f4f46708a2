"""Finds and opens media files, chooses their tracks, and says what is wrong with a bad one."""
