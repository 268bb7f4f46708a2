"""Runs the stages over streams: in one process (`embedded`), or on Kafka (`cluster`)."""
