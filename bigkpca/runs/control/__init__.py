"""Driving a run, and watching it."""
