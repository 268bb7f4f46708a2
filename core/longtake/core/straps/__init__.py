"""Recognises name straps: the titles low in the picture that give a person's name."""
