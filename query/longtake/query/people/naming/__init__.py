"""Takes people's names from straps and introductions, and ties voices to faces."""
