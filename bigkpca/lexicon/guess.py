"""Guessing a first job from a table."""

import json
import re
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

import polars as pl
from rapidfuzz.distance import Indel

from bigkpca.errors import UserError, suggest
from bigkpca.lexicon.symbols import Spelling

_SAMPLE = 2000
_MOST_CODES = 12  # A column of so few different numbers holds classes.
_NUMBER = r"^[-+]?\d[\d.,]*([eE][-+]?\d+)?$"
_FREQUENCY = re.compile(r"fre[qk]|count|token|weight|occurrence", re.IGNORECASE)
_PHONETIC = r"[ˈˌːʰʷʲʃʒʁʔŋɾɹθəɪʊ\u0361]"


@dataclass
class Guess:
    """`lexicon` holds keys to set, and `hints` keys to offer in comments, with what they do."""

    task: str
    lexicon: dict[str, Any]
    hints: dict[str, tuple[Any, str]] = field(default_factory=dict)
    split: str | None = None


def guess_job(
    frame: pl.DataFrame, task: str | None = None, word: str | None = None, target: str | None = None
) -> Guess:
    """The first pair of columns that makes a task, unless the user has named the task or the columns."""
    for name in filter(None, (word, target)):
        if name not in frame.columns:
            raise UserError(f'The table has no column "{name}". {suggest(name, frame.columns)}')
    rows = frame.gather_every(1 + len(frame) // _SAMPLE)
    cells = {column.name: column.filter(column != "") for column in rows if (column != "").any()}
    numeric = [name for name, values in cells.items() if values.str.contains(_NUMBER).all()]
    split = next((name for name, values in cells.items() if {"train", "test"} <= set(values.str.to_lowercase())), None)
    coded = [name for name in numeric if cells[name].n_unique() <= _MOST_CODES and not _FREQUENCY.search(name)]
    texts = [name for name in cells if name not in (*numeric, split)]
    categories = [name for name in texts if cells[name].n_unique() <= max(3, len(cells[name]) / 3)]
    for name in (name for name in categories if (cells[name] == name).sum() > 1):
        raise UserError(
            f'The table seems to have no full header, since "{name}" also stands in the rows below it. '
            "Name every column in a first row, or give the file's --format, such as unimorph."
        )
    words = [word] if word else [name for name in texts if name not in categories] or texts
    if not words:
        raise UserError("No column of the table holds words. Name one with --input.")

    # In a table of paradigms the lemmas repeat, as categories do.
    lemmas = [] if word else [name for name in categories if name not in words]
    categories += coded
    pairs = [(a, b) for a in (*lemmas, *words) for b in ([target] if target else texts + coded) if a != b]
    tasks = {(a, b): _task_of(rows, a, b, categories) for a, b in pairs if not (a in lemmas and b in categories)}
    wanted = [task] if task else ["markup", "inflect", "classify"]
    chosen = next(((kind, pair) for kind in wanted for pair in pairs if tasks.get(pair) == kind), None)
    if chosen is None and task != "embed" and (task or target):
        if not target or target == words[0]:
            raise UserError(f'No column looks like the answers for "{task}". Name one with --target.')
        chosen = task or "classify", (words[0], target)
    task, (word, target) = chosen or ("embed", (words[0], None))

    guess = Guess(task, {"input": word} | ({"target": target} if target else {}), split=split)
    if (symbols := _symbols(rows[word])) != "letters":
        guess.lexicon["symbols"] = symbols
    given = [name for name in categories if name not in (word, target)]
    if (
        task == "inflect"
        and given
        and rows.n_unique([word, *given]) > 1.05 * frame.n_unique(word) * len(rows) / len(frame)
    ):
        guess.lexicon["given"] = given
    elif given:
        guess.hints["given"] = given, "columns that are known at prediction time too"
    for name in [name for name in numeric if _FREQUENCY.search(name)][:1]:
        guess.hints["weight"] = name, "frequent words count for more"
    guess.hints["lowercase"] = True, "ignore letter case"
    return guess


def job_text(guess: Guess, source: dict[str, Any], columns: list[str]) -> str:
    """`source` holds the keys that say where the lexicon is."""
    lines = [f"# The table's columns: {', '.join(map(_value, columns[:30]))}.", ""]
    lines += [f"task = {_value(guess.task)}  # or embed, classify, inflect, markup", "", "[lexicon]"]
    lines += [f"{key} = {_value(value)}" for key, value in (source | guess.lexicon).items()]
    lines += [f"# {key} = {_value(value)}  # {comment}" for key, (value, comment) in guess.hints.items()]
    lines += ["", "[model]"]
    if guess.task == "embed":
        return "\n".join([*lines, 'kernel = "ngram(4)"  # shared stretches of 1 to 4 symbols', "components = 50", ""])
    lines += ["# Empty, since the defaults predict best.", "", "[evaluate]  # without this table, nothing is held out"]
    if guess.split:
        return "\n".join([*lines, f'column = {_value(guess.split)}  # rows that say "test" are held out', ""])
    return "\n".join([*lines, "test = 0.1  # or folds = 10", "seed = 0", ""])


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _symbols(words: pl.Series) -> str:
    pieces = words.str.split(" ")
    if (pieces.list.len() > 1).sum() > len(words) / 2 and fmean(pieces.explode().str.len_chars()) < 2.5:
        return "spaces"
    return "ipa" if words.str.contains(_PHONETIC).sum() > len(words) / 2 else "letters"


def _task_of(rows: pl.DataFrame, word: str, target: str, categories: list[str]) -> str | None:
    pairs = rows.filter((rows[word] != "") & (rows[target] != ""))
    if pairs.is_empty() or pairs[word].equals(pairs[target]):
        return None
    spelling = Spelling(_symbols(pairs[word]))  # type: ignore[arg-type]
    plain, marked = (spelling.split(pairs[name].to_list()) for name in (word, target))
    marks = marked.counts().keys() - plain.counts().keys()
    if marks and fmean(a == b for a, b in zip(plain, marked.without(marks), strict=True)) > 0.9:
        return "markup"
    if target in categories:
        return "classify"
    return "inflect" if fmean(map(Indel.normalized_similarity, pairs[word], pairs[target])) > 0.55 else None
