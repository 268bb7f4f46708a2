"""The composition root: builds a library from its settings, and serves its HTTP API."""
