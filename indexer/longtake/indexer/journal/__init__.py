"""Writes a stream's journal, and applies its entries to the state and to the index."""
