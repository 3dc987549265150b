"""Chunks to bytes and back.

Zarr encodes each chunk into memory, since its own stores never sync to disk. Decoding bypasses Zarr, which would read
a missing chunk as zeros and take twice as long.
"""

import math
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import google_crc32c
import numpy as np
from numcodecs import VLenUTF8, blosc

# Blosc's threads would compete with the workers, and would make the bytes of a chunk vary.
blosc.use_threads = False

TEXT = "string"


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
        return _encoder(self, threading.get_ident())[0].metadata.to_dict()

    def encode(self, index: tuple[int, ...], values: np.ndarray) -> bytes:
        array, buffers = _encoder(self, threading.get_ident())
        array[self.region(index)] = values
        return buffers.pop(chunk_key(index)).to_bytes()

    def decode(self, index: tuple[int, ...], data: bytes | None, out: np.ndarray | None = None) -> np.ndarray | None:
        """The chunk's values, or None if the bytes are missing or altered. `out` is room for a whole chunk."""
        # The CRC-32C of any bytes followed by their own CRC-32C is this constant.
        if not data or google_crc32c.value(data) != 0x48674BC7:
            return None
        packed = memoryview(data)[:-4]
        if self.dtype == TEXT:
            values = VLenUTF8().decode(blosc.decompress(packed))
        else:
            count, kind = math.prod(self.chunks), np.dtype(self.dtype).newbyteorder("<")
            values = np.empty(count, kind) if out is None else out.view(kind)[:count]
            blosc.decompress(packed, values)
        return values.reshape(self.chunks)[tuple(slice(part.stop - part.start) for part in self.region(index))]


def chunk_key(index: tuple[int, ...]) -> str:
    return "/".join(["c", *map(str, index)])


@lru_cache(maxsize=64)
def _encoder(layout: Layout, thread: int) -> tuple[Any, dict[str, Any]]:
    import zarr
    from zarr.codecs import BloscCodec, Crc32cCodec

    # Bit planes of small integers compress well. Those of floats do not repay the time.
    shuffle = "noshuffle" if layout.dtype == TEXT or layout.dtype.startswith("float") else "bitshuffle"
    buffers: dict[str, Any] = {}
    array = zarr.create_array(
        zarr.storage.MemoryStore(buffers),
        shape=layout.shape,
        chunks=layout.chunks,
        dtype=str if layout.dtype == TEXT else layout.dtype,
        compressors=[BloscCodec(cname="lz4", clevel=5, shuffle=shuffle), Crc32cCodec()],  # type: ignore[arg-type]
        config={"write_empty_chunks": True},
    )
    return array, buffers
