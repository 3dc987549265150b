"""Reading a run's components: what they hold, what is near a word, and their rotations."""
