"""REDUCE: decides which jobs a stream needs, and turns their results into journal entries."""
