"""Commands that add, stop, list and remove streams."""
