"""Runs any vision model that transformers knows, by its name or from a folder."""
