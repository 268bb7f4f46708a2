"""Every record that is stored in the archive or the index.

A change to a field here is a change of the archive's format.
"""
