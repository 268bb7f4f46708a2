"""Shows, sets and tests the vision and language models of a running library."""
