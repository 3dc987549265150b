"""The task `classify`: from a word to its class, or to its set of classes."""
