"""The steps that several strategies share."""
