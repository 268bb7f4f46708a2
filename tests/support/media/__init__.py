"""Generates test media whose content is known."""
