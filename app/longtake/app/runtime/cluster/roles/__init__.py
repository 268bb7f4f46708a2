"""What each kind of worker does: ingest, a map stage, reduce or watch."""
