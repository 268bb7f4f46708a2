"""The measurements that `benchmarks.targets` puts in its table."""
