"""Code that several commands use: options, settings, progress bars and printing."""
