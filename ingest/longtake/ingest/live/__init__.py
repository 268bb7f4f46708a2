"""Connects to feeds, pipes and growing files, and cuts what arrives into clips."""
