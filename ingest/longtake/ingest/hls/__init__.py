"""Reads HLS playlists and follows their renditions, without FFmpeg's HLS demuxer."""
