"""A stream's state, as computed from its journal, with its snapshots and its index points."""
