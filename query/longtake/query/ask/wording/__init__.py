"""Parses English questions and their options with rules. It calls no model."""
