"""Reads what is indexed of a stream's time range, and its coverage."""
