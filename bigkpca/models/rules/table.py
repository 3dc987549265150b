"""The export `rules`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import LexiconKeys
from bigkpca.lexicon.blocks import shuffled_rows
from bigkpca.lexicon.columns import WRITTEN
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.table import beside
from bigkpca.lexicon.words import Words
from bigkpca.models.edits.coding import split
from bigkpca.models.rules.islands import Context, ContextTree, islands, reliability
from bigkpca.models.rules.outcomes import EditOutcomes, Outcome, class_outcomes
from bigkpca.preprocessing.columns import LEXICON, WEIGHT, as_written, identities, learnt_blocks
from bigkpca.preprocessing.lexicon import spelling_of

_EXAMPLES = 3
_SCHEMA = pl.Schema(
    {
        "row": pl.Int64,
        "change": pl.String,
        "context": pl.String,
        "scope": pl.Int64,
        "hits": pl.Int64,
        "examples": pl.String,
        "exceptions": pl.String,
    }
)


def training_rows(store: Store, keys: LexiconKeys) -> pl.DataFrame:
    """Read those columns of a run's training rows that its rules need."""
    lexicon, names = store.table_blocks(LEXICON), (keys.input, str(keys.target), *keys.given, WEIGHT)
    needed = [column for column in lexicon.columns if column.removeprefix(WRITTEN) in names]
    return pl.concat(learnt_blocks(lexicon.select(*needed)))


@dataclass(frozen=True)
class RuleTable:
    """The rules that lead from the column `word` of some `rows` to `answer`, for each combination of `given` values."""

    rows: pl.DataFrame
    word: str
    answer: str
    given: Sequence[str]
    spelling: Spelling

    @classmethod
    def of(cls, store: Store, keys: LexiconKeys) -> "RuleTable":
        return cls(training_rows(store, keys), keys.input, str(keys.target), keys.given, spelling_of(keys))

    def of_edits(self) -> pl.DataFrame:
        """List the rules for answers that are forms of their words."""
        texts = self.rows[self.word].to_list(), self.rows[self.answer].to_list()
        edits = EditOutcomes(*texts, self._groups, self.spelling)
        return self._table(edits.words, edits.of)

    def of_classes(self, separator: str | None) -> pl.DataFrame:
        """List the rules for answers that are classes."""
        words = split(self.rows[self.word].to_list(), self.spelling)
        return self._table(words, lambda group, rows: class_outcomes(self.rows[self.answer], separator, rows))

    @cached_property
    def _groups(self) -> np.ndarray:
        return identities(self.rows, self.given) if self.given else np.zeros(len(self.rows), np.int64)

    @cached_property
    def _written(self) -> pl.DataFrame:
        return as_written(self.rows)

    def _table(self, words: Words, outcomes: Callable[[int, np.ndarray], Iterator[Outcome]]) -> pl.DataFrame:
        # Within a group, the rows stand in the order in which they serve as examples: by weight, and else at random.
        order = np.lexsort((shuffled_rows(len(words)), -self.rows[WEIGHT].to_numpy(), self._groups))
        rules: list[tuple] = []
        for group, rows in enumerate(np.split(order, np.cumsum(np.bincount(self._groups))[:-1])):
            if len(rows) > 1:
                rules += self._rules(words.take(rows), rows, outcomes(group, rows))
        table = pl.DataFrame(rules, _SCHEMA, orient="row")
        limits = pl.Series("reliability", reliability(table["hits"].to_numpy(), table["scope"].to_numpy()))
        given, table = self._written.select(self.given), table.insert_column(5, limits)
        return beside(given[table["row"]], table.drop("row")) if self.given else table.drop("row")

    def _rules(self, words: Words, rows: np.ndarray, outcomes: Iterator[Outcome]) -> Iterator[tuple]:
        """Yield one group's rules: each outcome without a context, and then its islands, the largest first."""
        trees = [ContextTree.of(words, at_end) for at_end in (True, False)]
        for name, fits, hits in outcomes:
            found = islands(trees, fits, hits)
            found.sort(key=lambda island: -hits[island.rows].sum())
            for context in (trees[0].context(0), *found):
                scope = np.sort(context.rows[fits[context.rows]])
                right, wrong = rows[scope[hits[scope]]], rows[scope[~hits[scope]]]
                counts = len(scope), len(right)
                yield int(rows[0]), name, self._spelt(words, context), *counts, self._shown(right), self._shown(wrong)

    def _spelt(self, words: Words, context: Context) -> str:
        if not context.length:
            return ""
        word, join = words[context.rows[0]], self.spelling.join
        return f"-{join(word[-context.length :])}" if context.at_end else f"{join(word[: context.length])}-"

    def _shown(self, rows: np.ndarray) -> str:
        words, answers = self._written[self.word], self._written[self.answer]
        return ", ".join(f"{words[row]} → {answers[row]}" for row in rows[:_EXAMPLES].tolist())
