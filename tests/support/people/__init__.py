"""Footage in which numbered people appear and speak, and the fake models that know them."""
