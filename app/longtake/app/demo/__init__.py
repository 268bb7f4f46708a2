"""The sample video that `longtake demo` indexes."""
