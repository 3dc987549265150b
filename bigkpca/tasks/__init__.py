"""The tasks. Each gives its stages as data, and knows how to read what they stored."""
