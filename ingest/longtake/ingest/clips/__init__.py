"""Cuts timed packets into clips, by copying or re-encoding, and writes each as Matroska."""
