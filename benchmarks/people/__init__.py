"""Benchmarks of recognising people: faces, speakers, and what both cost."""
