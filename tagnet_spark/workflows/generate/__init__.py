"""Seeded dumps in CiteULike's format, for the demo, the tests and the benchmarks."""
