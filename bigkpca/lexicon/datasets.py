"""The lexicons that come with the package."""

from dataclasses import dataclass
from pathlib import Path

from bigkpca.errors import UserError, suggest
from bigkpca.lexicon.source import Source

_FOLDER = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Dataset:
    """A bundled lexicon. Its frequencies are those of the column `spelling` in `language`."""

    title: str
    credit: str
    licence: str
    language: str
    spelling: str


DATASETS = {
    "de_nouns": Dataset(
        "German nouns with their plurals and genders",
        "German Wiktionary's contributors, through the Python package german-nouns 1.2.5",
        "CC BY-SA 4.0",
        "de",
        "singular",
    ),
    "en_verbs": Dataset(
        "English verbs with their past tenses",
        "The SPECIALIST Lexicon of the US National Library of Medicine, through the Python package lemminflect 0.2.3",
        "MIT",
        "en",
        "lemma",
    ),
    "en_syllables": Dataset(
        "English pronunciations with syllables and stress",
        "The ISLE dictionary by Mark Hasegawa-Johnson, through the Python package pysle 4.0.2",
        "MIT",
        "en",
        "word",
    ),
}


def dataset_source(name: str) -> Source:
    if name not in DATASETS:
        raise UserError(f'unknown data set "{name}". {suggest(name, DATASETS)}')
    return Source(_FOLDER / f"{name}.tsv.gz", format="bundled")
