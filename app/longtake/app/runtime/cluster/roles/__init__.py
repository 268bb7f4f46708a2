"""What each kind of worker does: ingest, one indexing stage, reduce or watch."""
