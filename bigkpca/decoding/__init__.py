"""From scores to a string."""
