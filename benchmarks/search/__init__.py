"""Queries for things that are said, and the fitting of the weights that rank them."""
