"""Flax models of each family: the judges of the tests, and the peers of the benchmarks."""
