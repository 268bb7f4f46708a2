"""Summarises any range of a stream as its outline's chapters and an overall digest."""
