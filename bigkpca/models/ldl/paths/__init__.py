"""Forms as paths through overlapping n-grams, for `ldl`."""
