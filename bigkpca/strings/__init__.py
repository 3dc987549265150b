"""Algorithms that need no lexicon and no job: on strings, on tags, and for the best few of many scores."""
