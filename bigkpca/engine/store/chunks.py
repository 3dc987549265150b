"""Chunks to bytes and back.

Zarr describes each array, and its codecs are called directly. Zarr's own stores never sync to disk and read a missing
chunk as zeros, and its threads would each hold on to copies of a tile.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import VLenUTF8, blosc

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
        return _metadata(self)

    def encode(self, index: tuple[int, ...], values: np.ndarray) -> bytes:
        """A chunk at the array's edge is filled up, as Zarr requires."""
        text, used = self.dtype == TEXT, self._used(index)
        chunk = np.ascontiguousarray(values, object if text else self._little_endian)
        if chunk.shape != self.chunks:
            chunk = np.full(self.chunks, "" if text else 0, chunk.dtype)
            chunk[used] = values
        shuffle = blosc.BITSHUFFLE if self._shuffled else blosc.NOSHUFFLE
        packed = blosc.compress(VLenUTF8().encode(chunk) if text else chunk, _COMPRESSOR.encode(), _LEVEL, shuffle)
        return packed + google_crc32c.value(packed).to_bytes(4, "little")

    def decode(self, index: tuple[int, ...], data: bytes | None, out: np.ndarray | None = None) -> np.ndarray | None:
        """The chunk's values, or None if the bytes are missing or altered. `out` is a buffer for a whole chunk."""
        # The CRC-32C of any bytes followed by their own CRC-32C is this constant.
        if not data or google_crc32c.value(data) != 0x48674BC7:
            return None
        packed = memoryview(data)[:-4]
        if self.dtype == TEXT:
            values = VLenUTF8().decode(blosc.decompress(packed))
        else:
            count, kind = math.prod(self.chunks), self._little_endian
            values = np.empty(count, kind) if out is None else out.view(kind)[:count]
            blosc.decompress(packed, values)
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


def chunk_key(index: tuple[int, ...]) -> str:
    return "/".join(["c", *map(str, index)])


@lru_cache(maxsize=64)
def _metadata(layout: Layout) -> dict[str, Any]:
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    shuffle = "bitshuffle" if layout._shuffled else "noshuffle"
    packing = BloscCodec(cname=_COMPRESSOR, clevel=_LEVEL, shuffle=shuffle)  # type: ignore[arg-type]
    return zarr.create_array(
        zarr.storage.MemoryStore(),
        shape=layout.shape,
        chunks=layout.chunks,
        dtype=str if layout.dtype == TEXT else layout.dtype,
        compressors=[packing, Crc32cCodec()],
    ).metadata.to_dict()
