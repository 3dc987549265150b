"""Kernel PCA and discriminative learning for whole lexicons."""
