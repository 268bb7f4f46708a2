"""The programme that `longtake demo` indexes."""
