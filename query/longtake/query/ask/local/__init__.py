"""Stand-ins for the steps that need an able model, for use with the small local models."""
