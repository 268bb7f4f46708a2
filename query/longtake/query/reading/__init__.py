"""Reads what is indexed of a stream's time range: its scenes, captions, entities and coverage."""
