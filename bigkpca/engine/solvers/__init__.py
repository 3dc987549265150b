"""Eigenvalues, least squares and rotations. Solvers see operators, never words."""
