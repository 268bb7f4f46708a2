"""The methods of answering a question. Each is written for an able model."""
