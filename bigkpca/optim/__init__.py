"""From examples to weights: the losses, the epoch driver and calibration."""
