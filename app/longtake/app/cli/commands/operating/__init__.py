"""Commands that run a service or a worker, and that check or prepare an installation."""
