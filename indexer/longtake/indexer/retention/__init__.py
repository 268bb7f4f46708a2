"""Deletes the footage that is past a stream's limits of age or size."""
