"""Speech recognition: voice detection, Whisper, and the spelling of a vocabulary."""
