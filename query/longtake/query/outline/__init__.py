"""Divides a stream into programmes, adverts and chapters, and names each from its own words."""
