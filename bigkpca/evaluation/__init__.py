"""Folds, scores, intervals, baselines and comparisons, for every task."""
