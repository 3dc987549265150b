"""Guessing a first job from a table."""
