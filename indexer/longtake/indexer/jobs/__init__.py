"""The jobs that the reducer sends to workers, their leases, and where their results are stored."""
