"""Zarr's codec `vlen-utf8`, between bytes and Polars' strings without a Python object for each.

A chunk is its number of strings, and then each string's length and bytes. Numbers have four bytes, little-endian.
"""

import numpy as np
import polars as pl

from bigkpca.jit import compiled


def encode_texts(texts: pl.Series) -> np.ndarray:
    texts = texts.fill_null("")
    lengths = texts.str.len_bytes().to_numpy().astype("<u4")
    # The joining leaves four bytes before each string, for its length.
    data = np.frombuffer(bytearray(8) + texts.str.join("\0" * 4).cast(pl.Binary).item(), np.uint8)
    numbers = np.ndarray(len(data) - 3, "<u4", data, strides=(1,))  # One number starts at each byte.
    numbers[0] = len(texts)
    numbers[np.cumsum(lengths + 4, dtype=np.int64) - lengths] = lengths
    return data


def decode_texts(data: bytes, rows: slice) -> pl.Series:
    """Decode some `rows` of a chunk, whose checksum must have been verified."""
    import pyarrow as pa

    offsets, text = np.zeros(rows.stop - rows.start + 1, np.int64), np.empty(len(data), np.uint8)
    _unpack(np.frombuffer(data, np.uint8), rows.start, offsets, text)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(text[: offsets[-1]].copy())]
    return pl.Series(pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers))


@compiled
def _unpack(data: np.ndarray, skipped: int, offsets: np.ndarray, text: np.ndarray) -> None:
    """Put the strings after the first `skipped` side by side in `text`, as many as `offsets` has room for."""
    at = 4
    for row in range(-skipped, len(offsets) - 1):
        length = 0
        for place in range(4):
            length |= int(data[at + place]) << 8 * place
        at += 4
        if row >= 0:
            start = offsets[row]
            for place in range(length):
                text[np.uint64(start + place)] = data[np.uint64(at + place)]
            offsets[row + 1] = start + length
        at += length
