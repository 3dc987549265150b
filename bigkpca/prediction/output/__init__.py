"""Writing results to files, whole or not at all, and never over the user's own work."""
