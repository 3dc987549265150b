"""Forms as learnt edits of a word, for `inflect`."""
