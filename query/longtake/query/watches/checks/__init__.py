"""Matches watches against journal entries: phrases, pictures, entities and questions."""
