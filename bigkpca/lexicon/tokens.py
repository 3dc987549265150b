"""Numbering the characters or the spaced symbols of many texts, without a Python object for each."""

import numpy as np
import polars as pl

from bigkpca.jit import compiled, inlined
from bigkpca.lexicon.words import Words, offsets_of

_SPACE, _BYTES = ord(" "), 256
_CONTINUING = 0b10  # In UTF-8, the bytes that continue a character begin with these bits.
_SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


def tokenized(texts: pl.Series, spaced: bool, glued: np.ndarray | None = None) -> Words:
    """Cut texts at plain spaces if they are `spaced`, and otherwise into code points.

    A code point that is `glued` (n_code_points,) stays with the one before it in its text.
    """
    data = texts.str.join("").cast(pl.Binary).item()
    codes = kinds = np.frombuffer(data, np.uint8)
    if glued is not None:
        kinds = codes.copy()
        kinds[np.flatnonzero(codes >> 6 != _CONTINUING)[glued]] = _CONTINUING << 6
        kinds.flags.writeable = False  # Numba would compile again for another kind of array.
    starts = offsets_of(texts.str.len_bytes().to_numpy())
    symbols, offsets = np.empty(len(data), np.int32), np.zeros_like(starts)
    # Most texts have few distinct tokens. The second table has room for the worst case.
    for bits in (12, len(data).bit_length() + 1):
        slots, spans = np.zeros(_BYTES + (1 << bits), np.int32), np.empty((_BYTES + (1 << bits - 1), 2), np.int64)
        distinct = _number_tokens(codes, kinds, starts, spaced, bits, slots, spans, symbols, offsets)
        if distinct >= 0:
            break
    alphabet = tuple(data[start:stop].decode() for start, stop in spans[:distinct].tolist())
    return Words(symbols[: offsets[-1]], offsets, alphabet)


@compiled
def _number_tokens(
    data: np.ndarray,
    kinds: np.ndarray,
    starts: np.ndarray,
    spaced: bool,
    bits: int,
    slots: np.ndarray,
    spans: np.ndarray,
    symbols: np.ndarray,
    offsets: np.ndarray,
) -> int:
    """Fill in the `symbols` and `offsets` of the words that begin at `starts` in the UTF-8 `data`.

    Unless they are `spaced`, a token goes on while the bytes of `kinds`, which is as long, are continuing ones.
    `slots` holds the tokens' numbers plus 1: first for each single byte, and then in a hash table of 2 ** `bits` with
    linear probing. `spans` gets the place of each distinct token's first occurrence. Return their count, or -1 if the
    table is too small.
    """
    at, count, distinct = 0, 0, 0
    for word in range(1, len(starts)):
        stop = starts[word]
        while at < stop:
            start, key = at, np.uint64(data[np.uint64(at)])
            at += 1
            if spaced and key == _SPACE:
                continue
            while at < stop and (data[np.uint64(at)] != _SPACE if spaced else kinds[np.uint64(at)] >> 6 == _CONTINUING):
                key = key * _SCRAMBLER + np.uint64(data[np.uint64(at)])
                at += 1
            slot = key
            if at > start + 1:
                slot = np.uint64(_BYTES) + (key * _SCRAMBLER >> np.uint64(64 - bits))
                while slots[slot] and not _same(data, start, at, spans[slots[slot] - 1, 0], spans[slots[slot] - 1, 1]):
                    slot = slot + np.uint64(1) if slot + np.uint64(1) < len(slots) else np.uint64(_BYTES)
            if not slots[slot]:
                if distinct == len(spans):
                    return -1
                spans[distinct, 0], spans[distinct, 1] = start, at
                distinct += 1
                slots[slot] = distinct
            symbols[np.uint64(count)] = slots[slot] - 1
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
