"""The settings: their definitions, their validation, and where they are loaded from."""
