"""Faster replacements for parts of torch and transformers."""
