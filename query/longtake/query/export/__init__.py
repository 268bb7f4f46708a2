"""Exports time ranges and search hits as files: video, timelines, subtitles and tables."""
