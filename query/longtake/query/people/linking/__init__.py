"""Decides which sightings of faces and voices are one person."""
