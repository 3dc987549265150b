"""The frozen runs, and the rules that storage/FORMAT.md states."""

import json
import zlib
from collections import Counter
from hashlib import blake2b
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import zarr
from polars.testing import assert_frame_equal

from bigkpca.engine.store.chunks import Layout
from bigkpca.engine.store.files import files_at
from bigkpca.kernels.expression import parse_kernel
from bigkpca.kernels.items import Items
from bigkpca.runs.control.status import status
from bigkpca.runs.damage import inspect
from bigkpca.runs.run import open_run

FROZEN = Path(__file__).parents[2] / "storage" / "frozen"
V1 = FROZEN / "v1"


def recorded(folder, table):
    return pl.DataFrame(json.loads(folder.with_suffix(".json").read_text("utf-8"))[table])


def test_a_frozen_run_verifies_exports_and_predicts_as_it_did():
    assert status(files_at(V1))["state"] == "finished"
    assert inspect(files_at(V1)) == []
    run, predictions = open_run(V1), recorded(V1, "predictions")
    assert_frame_equal(run.export("eigenvalues"), recorded(V1, "eigenvalues"), check_dtypes=False)
    assert_frame_equal(run.predict(predictions["singular"]), predictions, check_dtypes=False)


def bigram_kernel(words, others):
    def grams(word):
        padded = f"#{word}#"
        return Counter(padded[start : start + n] for n in (1, 2) for start in range(len(padded) - n + 1))

    return np.array([[sum(count * grams(b)[gram] for gram, count in grams(a).items()) for b in others] for a in words])


def test_plain_zarr_reads_a_run_and_can_predict_from_it():
    run = zarr.open_group(V1, mode="r")
    assert (run.attrs["format"], run.attrs["version"]) == ("bigkpca run", 1)
    words = run["lexicon"][str(run["lexicon"].attrs["columns"].index("singular"))][:].tolist()
    gram, centring = bigram_kernel(words, words), np.eye(len(words)) - 1 / len(words)
    np.testing.assert_array_equal(np.triu(run["gram"][:]), np.triu(gram))
    np.testing.assert_allclose(run["spectrum/eigenvalues"][:], np.linalg.eigvalsh(centring @ gram @ centring)[:-4:-1])
    predictions = recorded(V1, "predictions")
    points = bigram_kernel(predictions["singular"], words) @ run["spectrum/weights"][:] + run["spectrum/bias"][:]
    np.testing.assert_allclose(points, predictions.drop("singular").to_numpy())


def test_seals_and_receipts_can_be_checked_from_the_specification_alone():
    listed = set()
    for path in [*V1.rglob("zarr.json"), *V1.glob("control/receipts/*/*/*")]:
        node = json.loads(path.read_bytes())
        assert node["attributes"].pop("checksum") == zlib.crc32(json.dumps(node).encode())
        for key, expected in node["attributes"].get("files", {}).items():
            assert zlib.crc32((V1 / key).read_bytes()) == expected
            listed.add(V1 / key)
    assert {path for path in V1.glob("**/c/**/*") if path.is_file()} < listed


def text(string):
    return int.from_bytes(blake2b(string.encode(), digest_size=8).digest(), "little")


def chain(key, *following):
    for step in following:
        mixed = (key * 0x9E3779B97F4A7C15 + step) * 0xD6E8FEB86659FD93 % 2**64
        key = mixed ^ mixed >> 32
    return key


EDGE, A, B = 0x5D1CE9A703B6F248, text("ä"), text("b")
PREFIX, SUFFIX = chain(text("prefix"), A), chain(text("suffix"), B)


@pytest.mark.parametrize(
    ("kernel", "keys"),
    [
        ("ngram(2, shortest=2)", [chain(text("gram"), *gram) for gram in ((EDGE, A), (A, B), (B, EDGE))]),
        ("suffix(2)", [SUFFIX, chain(SUFFIX, A)]),
        ('column("word")', [text("column word=äb")]),
        ("prefix(1) + 2 * suffix(1)", [chain(PREFIX, 1), chain(SUFFIX, 2)]),
        ("prefix(1) * suffix(1)", [chain(PREFIX, 3, SUFFIX)]),
    ],
)
def test_feature_keys_are_those_of_the_specification(kernel, keys):
    assert parse_kernel(kernel).features(Items.of(["äb"])).keys.tolist() == keys


@pytest.mark.parametrize("dtype", ["string", "bool", "uint8", "int32", "uint64", "float32", "float64"])
def test_an_array_is_described_as_zarr_would_describe_it(dtype):
    shuffle = "noshuffle" if dtype.startswith(("string", "float")) else "bitshuffle"
    codecs = [zarr.codecs.BloscCodec(cname="lz4", clevel=5, shuffle=shuffle), zarr.codecs.Crc32cCodec()]
    array = zarr.create_array(
        {}, shape=(5,), chunks=(3,), dtype=str if dtype == "string" else dtype, compressors=codecs
    )
    assert Layout((5,), (3,), dtype).node() == json.loads(json.dumps(array.metadata.to_dict()))
