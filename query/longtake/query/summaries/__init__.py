"""Summarises any range of a stream as chapters and an overall digest."""
