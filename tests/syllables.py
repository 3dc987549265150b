"""Invented words of open syllables."""

import random
from itertools import product


def stems(count, seed=0):
    draw = random.Random(seed)
    syllables = ["".join(pair) for pair in product("bdklmnprst", "aeiou")]
    return ["".join(draw.choices(syllables, k=draw.randint(2, 4))) for _ in range(count)]
