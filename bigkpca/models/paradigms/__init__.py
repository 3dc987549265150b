"""A cell of a paradigm from its other cells, by analogy with known lexemes."""
