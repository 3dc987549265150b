"""Reading a model: what its components hold, what is near a word, and what lies behind an answer."""
