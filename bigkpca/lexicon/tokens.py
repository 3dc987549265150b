"""Numbering the characters or the spaced symbols of many texts, without a Python object for each."""

import numpy as np
import polars as pl

from bigkpca.jit import compiled, inlined
from bigkpca.lexicon.words import Words, offsets_of

_SPACE = ord(" ")
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


def tokenized(texts: pl.Series, spaced: bool) -> Words:
    """Cut texts at plain spaces if they are `spaced`, and otherwise into code points."""
    data = texts.str.join("").cast(pl.Binary).item()
    offsets, bits = offsets_of(texts.str.len_bytes().to_numpy()), len(data).bit_length() + 1
    # These are sized for the worst case, but the system provides only the pages that are touched.
    slots, spans = np.zeros(1 << bits, np.int32), np.empty((len(data), 2), np.int64)
    symbols = np.empty(len(data), np.int32)
    distinct = _number_tokens(np.frombuffer(data, np.uint8), spaced, bits, slots, spans, symbols, offsets)
    alphabet = tuple(data[start:stop].decode() for start, stop in spans[:distinct].tolist())
    return Words(symbols[: offsets[-1]], offsets, alphabet)


@compiled
def _number_tokens(
    data: np.ndarray,
    spaced: bool,
    bits: int,
    slots: np.ndarray,
    spans: np.ndarray,
    symbols: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Fill in the `symbols` of UTF-8 `data`, and turn `offsets` in bytes into offsets in symbols.

    `slots` (2 ** bits,) is a hash table with linear probing, of the tokens' numbers plus 1. `spans` gets the place of
    each distinct token's first occurrence, and their count is returned.
    """
    at, count, distinct = 0, 0, 0
    for word in range(1, len(offsets)):
        stop = offsets[word]
        while at < stop:
            start, key = at, np.uint64(data[at])
            at += 1
            if spaced and key == _SPACE:
                continue
            # In UTF-8, the bytes that continue a character begin with the bits 10.
            while at < stop and (data[at] != _SPACE if spaced else data[at] >> 6 == 2):
                key = key * _SCRAMBLER + np.uint64(data[at])
                at += 1
            slot = np.int64(key * _SCRAMBLER >> np.uint64(64 - bits))
            while slots[slot] and not _same(data, start, at, spans[slots[slot] - 1, 0], spans[slots[slot] - 1, 1]):
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                spans[distinct, 0], spans[distinct, 1] = start, at
                distinct += 1
                slots[slot] = distinct
            symbols[count] = slots[slot] - 1
            count += 1
        offsets[word] = count
    return distinct


@inlined
def _same(data: np.ndarray, start: int, stop: int, other: int, other_stop: int) -> bool:
    if stop - start != other_stop - other:
        return False
    while start < stop and data[start] == data[other]:
        start, other = start + 1, other + 1
    return start == stop
