"""Timings beside peers, and the large versions of the sampler's proofs: `make benchmarks`."""
