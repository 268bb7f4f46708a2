"""Authentication and authorisation: tokens, session cookies and the checks on each request."""
