"""Saving a test's text as a file to read."""

import gzip

from bigkpca.lexicon.read import Source


def saved(folder, text, name="words.txt", **options):
    data = text if isinstance(text, bytes) else text.encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return Source(folder / name, **options)
