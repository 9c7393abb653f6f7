"""Programs of any size, which the tests and the benchmarks share."""
