"""Runs the stages as Kafka consumers, over an archive in S3 and an index in a Qdrant server."""
