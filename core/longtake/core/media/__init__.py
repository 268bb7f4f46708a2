"""Decodes, encodes and identifies video, pictures and sound."""
