"""The known cells and the analogous lexemes behind an answer."""

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.explanation import SHOWN, Explanation, feature_table
from bigkpca.models.paradigms.completion import Completer, KnownForms
from bigkpca.models.paradigms.method import Models
from bigkpca.models.paradigms.votes import WORD, A, B
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.paradigms import roles


def explained(models: Models, store: Store, completer: Completer, known: KnownForms, wanted: pl.Series) -> Explanation:
    """For the one lexeme of `known`.

    A weight is a share of all votes: positive for the answer, and negative for another form.
    """
    (answer,) = completer.answers(known, np.zeros(1, np.int64), wanted)
    best, analogy, spelling = answer.ranking[0][0] if answer.ranking else "", completer.analogy, completer.spelling
    cells, (lexeme, _, form) = pl.Series(completer.cells.names), roles(models.keys)
    origins, shares = np.zeros((0, 4), np.int64), np.zeros(0)
    if (cell := completer.cells.numbers(wanted)[0]) >= 0:
        origins, shares = analogy.votes(known.forms, np.array([0, cell, -1]))
    rows, count = models.written(store.read_table(LEXICON), origins[:, [A, B]].T.ravel()), len(origins)
    texts = {
        "lexeme": rows[lexeme][:count],
        "known": cells.gather(known.forms.cells[origins[:, WORD]]),
        "known_form": rows[form][:count],
        "wanted_form": rows[form][count:],
        "supports": completer.spelt(known, origins),
    }
    votes = pl.DataFrame(texts, dict.fromkeys(texts, pl.String))
    votes = votes.with_columns(weight=np.where(votes["supports"] == best, shares, -shares))
    pairs = zip(votes["known"], known.texts(origins[:, WORD], spelling), strict=True)
    features = feature_table([f"{name} = {text}" for name, text in pairs], votes["weight"].to_numpy())
    if answer.base and best and best not in votes["supports"]:
        features = pl.concat([feature_table([f"inflected from {answer.base}"], [answer.ranking[0][1]]), features])
    strongest = votes.sort(pl.col("weight").abs(), descending=True, maintain_order=True)
    return Explanation(
        best, strongest.unique(["lexeme", "supports"], keep="first", maintain_order=True).head(SHOWN), features
    )
