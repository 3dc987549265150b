"""The task `inflect`: from one form of a word to another."""
