"""VOICE: finds who speaks when, and makes prints of each speaker's voice."""
