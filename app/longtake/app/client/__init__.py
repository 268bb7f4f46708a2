"""The Python interface, `Library`: a client of the HTTP API."""
