"""The model: centring, weighting, projection and inference. docs/method.md has the formulas."""
