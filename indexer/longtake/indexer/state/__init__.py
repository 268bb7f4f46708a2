"""A stream's state, which is computed from its journal, and the writing of journal and index."""
