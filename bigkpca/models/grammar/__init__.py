"""The task `grammar`: planar languages, and parse ranking."""
