"""What both runtimes share: the stream driver, the job pool, and the handling of faults."""
