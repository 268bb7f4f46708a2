"""Servers and publishers that the tests run on loopback."""
