"""Reads scenes and their captions, with each entity as merges, edits and faces now have it."""
