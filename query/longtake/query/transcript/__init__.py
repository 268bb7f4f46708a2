"""Reads a stream's lines of speech with their speakers, and corrects them."""
