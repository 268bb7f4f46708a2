"""Reads a source's subtitles and closed captions, and puts their cues in the clips' manifests."""
