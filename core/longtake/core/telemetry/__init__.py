"""Logs, metrics, thread heartbeats and progress reports."""
