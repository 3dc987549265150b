"""The task `markup`: putting marks, such as syllable boundaries and stress, into a word."""
