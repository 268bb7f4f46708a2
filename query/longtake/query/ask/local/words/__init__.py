"""Answers from what is said and written: retrieves passages, re-ranks them, and reads the best."""
