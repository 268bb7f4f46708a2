"""Reads files and live sources, and stores them in the archive as clips on one timeline."""
