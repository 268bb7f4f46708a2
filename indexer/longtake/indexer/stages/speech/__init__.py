"""HEAR: transcribes speech window by window, and merges it with the source's subtitles."""
