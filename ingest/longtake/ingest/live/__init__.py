"""Connects to live URLs, pipes and growing files, and cuts what arrives into clips."""
