"""The job that each task would make of a table. A new task needs a function here, and a line in `PROPOSALS`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from bigkpca.errors import UserError, suggest
from bigkpca.lexicon.columns import can_be_stored, name_key, require_storable
from bigkpca.lexicon.guess.named_formats import column_symbols, directions, is_cldf
from bigkpca.lexicon.guess.paradigms import long_keys, wide_keys
from bigkpca.lexicon.guess.survey import ALIKE, FREQUENCY, Relation, Survey, most
from bigkpca.strings.tags import separator_of

_TREE_KERNEL = "tree(height=2)"
_IDENTIFIER = re.compile(r"(^|[ _.])id$", re.IGNORECASE)
_CLASS = re.compile("class|gender|categor|label|outcome", re.IGNORECASE)
_ANSWERS = {"yes", "no", "true", "false", "grammatical", "ungrammatical"}


@dataclass
class Guess:
    """`lexicon` and `tables` hold keys to set, and `hints` keys of the lexicon to offer, with what they do."""

    lexicon: dict[str, Any]
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    hints: dict[str, tuple[Any, str]] = field(default_factory=dict)
    evaluated: bool = False
    streamed: bool = False
    """The file holds events and not words, so no key about a word's row applies."""


@dataclass(frozen=True)
class Request:
    """A table, the columns that the user has named, and whether the user has named the task."""

    table: Survey
    word: str | None
    target: str | None
    insists: bool

    @property
    def words(self) -> list[str]:
        """The columns that may be the input, likeliest first."""
        table = self.table
        found = [*table.named("text"), *table.named("tree")] or table.named("category")
        first = "Form" if is_cldf(table.frame.columns) else None
        found.sort(key=lambda name: (name != first, bool(_IDENTIFIER.search(name))))
        return [self.word] if self.word else [name for name in found if name != self.target]

    @property
    def classes(self) -> list[str]:
        return [name for name in self.table.named("category", "code") if not self.table.is_length(name, self.words[0])]

    def pairs(self, relation: Relation) -> Iterator[tuple[str, str]]:
        # In a table of paradigms the lemmas repeat, as categories do.
        lemmas = [] if self.word else [name for name in self.table.named("category") if name not in self.words]
        codes = self.table.named("code") if self.insists else []
        targets = [self.target] if self.target else [*self.table.named("text", "category"), *self.classes, *codes]
        for a, b in ((a, b) for a in (*lemmas, *self.words) for b in targets if a != b):
            if not (a in lemmas and b in self.classes) and self.table.relation(a, b) == relation:
                yield a, b

    def lemma_of(self, word: str) -> str | None:
        """A column that names each form's lexeme."""
        table = self.table
        for name in (name for name in table.named("text", "category") if name != word):
            fewer = table.frame[name].n_unique() < 0.9 * table.frame[word].n_unique()
            if name_key(name) in ("lemma", "lexeme") or (fewer and table.similarity(name, word) > ALIKE):
                return name
        return None

    @property
    def form(self) -> str:
        """The likeliest input that is not a column of lemmas."""
        return next((word for word in self.words if name_key(word) not in ("lemma", "lexeme")), self.words[0])


def _supervised(relation: Relation, request: Request) -> Guess | None:
    pair = next(request.pairs(relation), None)
    fallback = relation == "class" and not any(request.pairs("rewritten"))
    if pair is None and request.target and (request.insists or fallback):
        pair = request.words[0], request.target
    if pair is None:
        return None
    (word, target), table = pair, request.table
    guess = Guess({"input": word, "target": target}, evaluated=True)
    if table.kinds[word] == "tree":
        guess.tables["model"] = {"kernel": f"normalized({_TREE_KERNEL})"}
    if given := [name for name in request.classes if name not in pair]:
        if relation == "form" and table.frame.n_unique([word, *given]) > 1.05 * table.frame.n_unique(word):
            guess.lexicon["given"] = given
        else:
            guess.hints["given"] = given, "columns that are known at prediction time too"
    return guess


def _markup(request: Request) -> Guess | None:
    """A column with marks may be just a variant spelling, beside a paradigm or other answers."""
    if not (guess := _supervised("marked", request)) or request.insists or request.target:
        return guess
    table, word = request.table, guess.lexicon["input"]
    rare = most(table.rows[word] == table.rows[guess.lexicon["target"]])
    if wide_keys(table, [word], False) or (rare and any(request.pairs("form"))):
        return None
    return guess


def _transduce(request: Request) -> Guess | None:
    forms = request.insists and not any(request.pairs("rewritten")) and any(request.pairs("form"))
    if not (guess := _supervised("form" if forms else "rewritten", request)):
        return None
    keys, symbols = guess.lexicon, request.table.symbols
    if not (request.word or request.target) and symbols(keys["input"]) == "spaces" != symbols(keys["target"]):
        # Spelling comes before sound, unless the table itself begins with the phones.
        keys["input"], keys["target"] = sorted((keys["input"], keys["target"]), key=request.table.frame.columns.index)
    if symbols(keys["target"]) != symbols(keys["input"]):
        keys["target_symbols"] = symbols(keys["target"])
    return guess


def _paradigms(request: Request) -> Guess | None:
    if request.target:
        return None
    keys = long_keys(request.table, request.word, request.form, request.lemma_of, request.insists)
    keys = keys or wide_keys(request.table, request.words, request.insists)
    return Guess(keys, evaluated=True) if keys else None


def _embed(request: Request) -> Guess:
    word = request.words[0]
    kernel = _TREE_KERNEL if request.table.kinds[word] == "tree" else "ngram(4, shortest=2)"
    return Guess({"input": word}, {"model": {"kernel": f"normalized({kernel})", "components": 50}})


def _grammar(request: Request) -> Guess | None:
    table = request.table
    trees = [name for name in request.words if table.kinds[name] == "tree"]
    if not (request.insists or (trees and not request.target)):
        return None
    phones = [name for name, kind in table.known_symbols.items() if kind == "spaces" and name in request.words]
    word = (trees or phones or request.words)[0]
    guess = Guess({"input": word}, {"model": {"kernel": _TREE_KERNEL}} if trees else {})
    # Whether its pieces are phones or words, a grammar is about their order.
    if not trees and most(table.cells(word).str.contains(" ")):
        guess.lexicon["symbols"] = "spaces"
    judged = (name for name in request.classes if set(table.cells(name).str.to_lowercase()) <= _ANSWERS)
    member = (name for name in judged if re.search("grammatical|member|accept|correct|right", name, re.IGNORECASE))
    if target := request.target or next(member, None):
        guess.lexicon["target"], guess.evaluated = target, True
    return guess


def _ndl(request: Request) -> Guess | None:
    names = {name_key(name): name for name in request.table.kinds}
    if {"cues", "outcomes"} <= names.keys() and not (request.word or request.target):
        return Guess({"input": names["cues"]}, {"ndl": {"source": "events"}}, streamed=True)
    if not request.insists:
        return None
    if not request.target and request.table.holds_sentences(request.words[0]):
        return Guess({"input": request.words[0]}, {"ndl": {"source": "corpus"}}, streamed=True)
    word = request.form
    # Numbers are more often measures than outcomes, so they count only under a name such as "class".
    labels = request.table.named("category")
    classes = [name for name in request.classes if name != word and (name in labels or _CLASS.search(name))]
    if target := request.target or request.lemma_of(word) or next(iter(classes), None):
        return Guess({"input": word, "target": target}, evaluated=request.table.kinds[target] != "text")
    return Guess({"input": word})


def _ldl(request: Request) -> Guess | None:
    if not request.insists:
        return None
    word = request.form
    if not (lemma := request.target or request.lemma_of(word)):
        return Guess({"input": word})
    features = [name for name in request.classes if name not in (word, lemma)]
    guess = Guess({"input": word, "meaning": [lemma, *features]}, evaluated=bool(features))
    separators = (separator_of(request.table.cells(name).unique(maintain_order=True)) for name in features)
    if separator := next(filter(None, separators), None):
        guess.tables["ldl"] = {"separator": separator}
    return guess


PROPOSALS: dict[str, Callable[[Request], Guess | None]] = {
    "ndl": _ndl,
    "grammar": _grammar,
    "markup": _markup,
    "paradigms": _paradigms,
    "inflect": partial(_supervised, "form"),
    "classify": partial(_supervised, "class"),
    "transduce": _transduce,
    "ldl": _ldl,
    "embed": _embed,
}
"""Unless the user names a task, the first that proposes a job is chosen."""


def guess_job(
    frame: pl.DataFrame, format: str, task: str | None, word: str | None, target: str | None
) -> tuple[str, Guess]:
    """The task and its keys, for a table that was read in `format`. The user may have named the task or the columns."""
    if task and task not in PROPOSALS:
        raise UserError(f'unknown task "{task}". {suggest(task, PROPOSALS)}')
    require_storable(filter(None, (word, target)))
    storable = pl.DataFrame([column for column in frame if can_be_stored(column.name)])
    request = Request(Survey(storable, column_symbols(format, frame.columns)), word, target, task is not None)
    if not request.words or word == target is not None:
        raise UserError("No column of the table holds words. Name one with --input.")
    usual = directions(format, frame.columns, word, target)
    for name in [task] if task else [*usual, *PROPOSALS]:
        pair = usual.get(name)
        if guess := PROPOSALS[name](replace(request, word=pair[0], target=pair[1], insists=True) if pair else request):
            return name, _completed(guess, request.table)
    if task == "paradigms":
        raise UserError("Paradigms need columns of lexemes, cells and forms, or a column of forms for each cell.")
    advice = ", or give a list of words such as hy-phen" * (task == "markup")
    raise UserError(f'No column looks like the answers for "{task}". Name one with --target{advice}.')


def _completed(guess: Guess, table: Survey) -> Guess:
    """With the keys that all tasks share."""
    keys, word = guess.lexicon, guess.lexicon.get("input") or guess.lexicon["cells"][0]
    guess.hints["lowercase"] = True, "ignore letter case"
    if guess.streamed:
        return guess
    used = {name for value in keys.values() for name in (value if isinstance(value, list) else [value])}
    if table.kinds[word] != "tree" and (symbols := table.symbols(word)) != "letters":
        keys.setdefault("symbols", symbols)
    if guess.evaluated:
        split = table.named("split")[:1]
        guess.tables["evaluate"] = {"column": split[0]} if split else {"test": 0.1, "seed": 0}
        used.update(split)
    if others := [name for name in table.kinds if name not in used]:
        keys["keep"] = others
    for name in [name for name in table.named("number") if FREQUENCY.search(name)][:1]:
        guess.hints["weight"] = name, "frequent words count for more"
    return guess
