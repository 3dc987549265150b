"""Kernels: values that compose with `+`, `*` and `**`, and that give tiles of a Gram matrix."""
