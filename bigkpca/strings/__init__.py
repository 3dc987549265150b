"""What is done to strings alone, without a lexicon or a job."""
