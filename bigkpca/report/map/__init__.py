"""The map of a lexicon's words: to explore in the report, or as a figure for a paper."""
