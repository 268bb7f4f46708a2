"""Reads a source's packets and gives each one a time on the stream's timeline."""
