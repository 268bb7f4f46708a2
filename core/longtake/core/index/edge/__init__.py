"""The embedded index: Qdrant Edge shards in a folder, used by one process at a time."""
