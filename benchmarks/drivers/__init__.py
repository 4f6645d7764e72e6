"""Benchmarks of steinfit against its peers. Start them with benchmarks/run."""
