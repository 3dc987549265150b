"""The rules that make each cell's form from the form in its base cell."""

import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.models.paradigms.cells import listed_forms, with_bases
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.models.rules.table import RuleTable
from bigkpca.preprocessing.columns import LEXICON, WEIGHT


def cell_rules(models: ParadigmModels, store: Store) -> list[pl.DataFrame]:
    """List the rules for each pair of a `known` and a `wanted` cell. They count all lexemes that have both."""
    lexicon, names = store.read_table(LEXICON), pl.Series(models.cells.names)
    pairs = with_bases(listed_forms(lexicon, models.keys, models.cells, (lexicon[WEIGHT] > 0).to_numpy()), models.cells)
    cells = {"known": names.gather(pairs["base_cell"]), "wanted": names.gather(pairs["cell"])}
    rows = pairs.select("base", "form", lexicon[WEIGHT].gather(pairs["row"]), **cells)
    return [RuleTable(rows, "base", "form", list(cells), models.spelling).of_edits()]
