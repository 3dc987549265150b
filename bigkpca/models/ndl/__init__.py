"""Naive discriminative learning, and the learning that the task `ldl` shares with it."""
