"""What a worker computes: theory, samples, observers, kernels and proofs."""
