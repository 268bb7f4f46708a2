"""The HTTP API. `app.py` assembles it from the routes and the security checks."""
