"""Code that several benchmarks use: labels, synthetic footage, and a running service."""
