"""These kernels work on finished vectors: they sum rows, pool sentences and answer analogies."""
