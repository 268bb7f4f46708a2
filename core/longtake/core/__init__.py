"""Records, settings, storage, media and models that the other packages share."""
