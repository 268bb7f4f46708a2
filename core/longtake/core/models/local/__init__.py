"""The models that run in this process. Start at `adapters.py`, which wraps each network."""
