"""vmflow against its peers, in one sandbox. docs/benchmarks.md has the method."""
