"""From a point in feature space to a string (Buch 2011, appendix D)."""
