"""Entry points of ingest: records a file or a live source as clips in the archive."""
