"""Chunks to bytes and back.

Each array is a Zarr array, whose codecs are called directly. Zarr's own stores never sync to disk and read a missing
chunk as zeros, and its threads would each hold on to copies of a tile.
"""

import math
from dataclasses import dataclass
from typing import Any

import google_crc32c
import numpy as np
import polars as pl
from numcodecs import blosc

from bigkpca.engine.store.texts import decode_texts, encode_texts

# Blosc's threads would compete with the workers, and would make the bytes of a chunk vary.
blosc.use_threads = False

TEXT = "string"
_COMPRESSOR, _LEVEL = "lz4", 5


@dataclass(frozen=True)
class Layout:
    """An array's shape, chunk shape and type, which is a NumPy name or `TEXT`."""

    shape: tuple[int, ...]
    chunks: tuple[int, ...]
    dtype: str

    @classmethod
    def of_node(cls, node: dict[str, Any]) -> "Layout":
        return cls(tuple(node["shape"]), tuple(node["chunk_grid"]["configuration"]["chunk_shape"]), node["data_type"])

    @property
    def grid(self) -> tuple[int, ...]:
        return tuple(math.ceil(size / chunk) for size, chunk in zip(self.shape, self.chunks, strict=True))

    def region(self, index: tuple[int, ...]) -> tuple[slice, ...]:
        return tuple(
            slice(at * chunk, min((at + 1) * chunk, size))
            for at, chunk, size in zip(index, self.chunks, self.shape, strict=True)
        )

    def node(self) -> dict[str, Any]:
        """Give the array's Zarr metadata. It is spelt out, since importing Zarr takes a tenth of a small run's time."""
        text = self.dtype == TEXT
        size = 1 if text else np.dtype(self.dtype).itemsize
        serializer = {"name": "bytes", "configuration": {"endian": "little"}} if size > 1 else {"name": "bytes"}
        shuffle = "bitshuffle" if self._shuffled else "noshuffle"
        packing = {"typesize": size, "cname": _COMPRESSOR, "clevel": _LEVEL, "shuffle": shuffle, "blocksize": 0}
        return {
            "shape": list(map(int, self.shape)),
            "data_type": self.dtype,
            "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": list(map(int, self.chunks))}},
            "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
            "fill_value": "" if text else np.zeros((), self.dtype).item(),
            "codecs": [
                {"name": "vlen-utf8", "configuration": {}} if text else serializer,
                {"name": "blosc", "configuration": packing},
                {"name": "crc32c"},
            ],
            "attributes": {},
            "zarr_format": 3,
            "node_type": "array",
            "storage_transformers": [],
        }

    def encode(self, index: tuple[int, ...], values: np.ndarray | pl.Series) -> bytes:
        """A chunk at the array's edge is filled up, as Zarr requires. Arrays of strings have one axis."""
        if self.dtype == TEXT:
            texts = values if isinstance(values, pl.Series) else pl.Series(values.tolist(), dtype=pl.String)
            chunk = encode_texts(texts.extend_constant("", self.chunks[0] - len(texts)))
        elif (chunk := np.ascontiguousarray(values, self._little_endian)).shape != self.chunks:
            chunk = np.zeros(self.chunks, chunk.dtype)
            chunk[self._used(index)] = values
        shuffle = blosc.BITSHUFFLE if self._shuffled else blosc.NOSHUFFLE
        packed = blosc.compress(chunk, _COMPRESSOR.encode(), _LEVEL, shuffle)
        return packed + google_crc32c.value(packed).to_bytes(4, "little")

    def decode(self, index: tuple[int, ...], data: bytes | None, out: np.ndarray | None = None) -> np.ndarray | None:
        """The chunk's values, or None if the bytes are missing or altered. `out` is a buffer for a whole chunk."""
        if not data or not is_intact(data):
            return None
        if self.dtype == TEXT:
            return texts_of(data, slice(0, self._used(index)[0].stop)).to_numpy()
        count, kind = math.prod(self.chunks), self._little_endian
        values = np.empty(count, kind) if out is None else out.view(kind)[:count]
        blosc.decompress(memoryview(data)[:-4], values)
        return values.reshape(self.chunks)[self._used(index)]

    def _used(self, index: tuple[int, ...]) -> tuple[slice, ...]:
        return tuple(slice(part.stop - part.start) for part in self.region(index))

    @property
    def _little_endian(self) -> np.dtype:
        return np.dtype(self.dtype).newbyteorder("<")

    @property
    def _shuffled(self) -> bool:
        """Bit planes of small integers compress well. Those of floats do not repay the time."""
        return self.dtype != TEXT and not self.dtype.startswith("float")


def is_intact(data: bytes) -> bool:
    # The CRC-32C of any bytes followed by their own CRC-32C is this constant.
    return google_crc32c.value(data) == 0x48674BC7


def texts_of(data: bytes, rows: slice) -> pl.Series:
    """Decode some rows of an intact chunk of strings."""
    return decode_texts(blosc.decompress(memoryview(data)[:-4]), rows)


def chunk_key(index: tuple[int, ...]) -> str:
    return "/".join(["c", *map(str, index)])
