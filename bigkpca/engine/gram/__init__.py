"""The three routes to a Gram matrix: stored, streamed and factored."""
