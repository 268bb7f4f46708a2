"""Serves a stream's recorded clips as HLS, timed on the stream's own timeline."""
