"""Search: scores frames, captions, speech and text on screen, and ranks the moments they match."""
