"""Marks at the sites between symbols, for `markup`."""
