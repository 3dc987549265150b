"""Choosing the reader for a source."""

from collections.abc import Callable, Iterator
from fnmatch import fnmatch

from bigkpca.errors import UserError, suggest
from bigkpca.lexicon.columns import Wanted
from bigkpca.lexicon.formats import celex
from bigkpca.lexicon.formats.bundled import read_bundled
from bigkpca.lexicon.formats.conllu import read_conllu
from bigkpca.lexicon.formats.delimited import read_delimited
from bigkpca.lexicon.formats.lists import read_hyphenated, read_words
from bigkpca.lexicon.formats.paradigms import read_paralex, read_unimorph
from bigkpca.lexicon.formats.parquet import read_parquet
from bigkpca.lexicon.formats.pronunciations import read_aligner, read_cmudict, read_festival, read_wikipron
from bigkpca.lexicon.formats.trees import read_trees
from bigkpca.lexicon.formats.workbook import read_workbook
from bigkpca.lexicon.source import Source
from bigkpca.lexicon.table import Table

Reader = Callable[[Source, Wanted], Iterator[Table]]
"""Gives at least one block of rows. It may use `Wanted` to find a header, and need not rename any column."""

FORMATS: dict[str, Reader] = {
    "table": read_delimited,
    "words": read_words,
    "hyphenated": read_hyphenated,
    "xlsx": read_workbook,
    "parquet": read_parquet,
    "unimorph": read_unimorph,
    "sigmorphon": read_unimorph,
    "paralex": read_paralex,
    "wikipron": read_wikipron,
    "aligner": read_aligner,
    "cmudict": read_cmudict,
    "festival": read_festival,
    "conllu": read_conllu,
    "trees": read_trees,
    **celex.READERS,
}

_FILE_NAMES = {
    "xlsx": ["*.xlsx", "*.xlsm", "*.xlsb", "*.xls", "*.ods"],
    "parquet": ["*.parquet"],
    "paralex": ["*package.json"],
    "cmudict": ["cmudict", "cmudict*.dict", "cmudict?0?[5-7]", "cmudict?0?[5-7][a-e]", "cmudict?0?7[ab].txt"],
    "festival": ["lex.out", "cmudict-0.4.out"],
    "conllu": ["*.conllu"],
    "trees": ["*.mrg", "*.ptb", "*.penn", "*.psd"],
}


def format_of(source: Source) -> str:
    """The source's format, with "auto" settled by the file's name."""
    if source.format != "auto":
        return source.format
    name = source.path.name.lower().removesuffix(".gz")
    if source.path.is_dir() or name.endswith(".cd"):
        raise UserError(
            f"{source.path} is not a table. Give a file, or a folder with a format such as "
            '"celex-german-nouns" or "paralex".'
        )
    return next((key for key, names in _FILE_NAMES.items() if any(fnmatch(name, n) for n in names)), "table")


def choose_reader(source: Source) -> Reader:
    if source.format == "bundled":
        return read_bundled
    if (name := format_of(source)) not in FORMATS:
        raise UserError(f'{source.path}: unknown format "{name}". {suggest(name, FORMATS)}')
    if not source.path.exists():
        raise UserError(f"{source.path}: no such file or folder. Check the path.")
    if source.sheet is not None and name != "xlsx":
        raise UserError(f"{source.path}: only a workbook has sheets. Remove the key `sheet`.")
    if source.header and name not in ("table", "xlsx"):
        raise UserError(f'{source.path}: the format "{name}" names its own columns. Remove `header`.')
    return FORMATS[name]
