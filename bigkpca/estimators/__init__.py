"""Estimators in the style of scikit-learn. They run the same stages as the command."""
