"""A sentence's candidate parses, for `grammar`."""
