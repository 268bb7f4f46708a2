"""The models that run in this process. Start at `adapters.py`; each other file runs a network."""
