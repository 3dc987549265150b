"""What `classify`, `inflect` and `markup` share: trials, evaluation and baselines."""
