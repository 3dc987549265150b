"""The engine: Gram matrices, solvers, resumable stages, workers and storage. It knows nothing of any model."""
