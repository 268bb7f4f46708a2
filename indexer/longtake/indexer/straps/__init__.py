"""Recognises name straps: the captions in the lower third that give a person's name."""
