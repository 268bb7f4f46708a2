"""The models that make prints of voices."""
