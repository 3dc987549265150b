"""Intervals of 95% for shares and means of independent values."""

import numpy as np

Z_95 = 1.959964


def wilson_interval(share: np.ndarray, size: np.ndarray, z: np.ndarray | float = Z_95) -> tuple[np.ndarray, np.ndarray]:
    """Give the low and high ends of Wilson's interval for shares of `size` independent answers."""
    centre = (size * share + z**2 / 2) / (size + z**2)
    margin = z * np.sqrt(size * share * (1 - share) + z**2 / 4) / (size + z**2)
    return (centre - margin).clip(0, share), (centre + margin).clip(share, 1)


def bounded_mean_interval(
    mean: np.ndarray, mean_square: np.ndarray, size: np.ndarray, limit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Give the low and high ends of an interval for means of `size` independent values from 0 to `limit`.

    As Agresti and Coull do for shares, it adds about two values at each end of the range. So it allows for rare large
    values, even if the sample has none.
    """
    added, total = Z_95**2 / 2, size + Z_95**2
    centre = (size * mean + added * limit) / total
    variance = (size * mean_square + added * limit**2) / total - centre**2
    margin = Z_95 * np.sqrt(variance / total)
    return (centre - margin).clip(0, mean), (centre + margin).clip(mean, limit)
