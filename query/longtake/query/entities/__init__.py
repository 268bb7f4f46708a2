"""Lists and edits a stream's characters and objects, and finds their names in a query."""
