"""What watches keep in the archive: definitions, progress through each journal, and alerts."""
