"""The face detectors and embedders."""
