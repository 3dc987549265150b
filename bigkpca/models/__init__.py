"""The models, one folder each. `base` has what they share."""
