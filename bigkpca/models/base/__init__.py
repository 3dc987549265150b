"""What all models share: the interface of a learning method, the trials that a job fits, and shards."""
