"""Rows as a run takes them in: the lexicon, and later the questions."""
