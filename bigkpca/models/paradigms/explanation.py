"""Explaining an answer by the sources and the exemplars that voted on it."""

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.models.base.explanation import SHOWN, Explanation, feature_table
from bigkpca.models.paradigms.answering import supplied_forms
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.models.paradigms.votes import WORD, A, B
from bigkpca.preprocessing.columns import LEXICON
from bigkpca.preprocessing.paradigms import roles


def explain_last_row(models: ParadigmModels, store: Store, frame: pl.DataFrame) -> Explanation:
    """Explain the answer for the last of one lexeme's rows.

    A weight is a share of all votes, which is positive for the answer and negative for another form.
    """
    predictor, (lexeme, cell, form) = models.load(store), roles(models.keys)
    known, wanted = predictor.encode(supplied_forms(models.keys, frame)[0], 1), frame[cell][-1:]
    (answer,) = predictor.answers(known, np.zeros(1, np.int64), wanted)
    best = answer.ranking[0][0] if answer.ranking else ""
    origins, shares = np.zeros((0, 4), np.int64), np.zeros(0)
    if (number := models.cells.numbers(wanted)[0]) >= 0:
        origins, shares = predictor.analogy.votes(known.forms, np.array([0, number, -1]))
    rows, count = models.lexicon_rows(store.read_table(LEXICON), origins[:, [A, B]].T.ravel()), len(origins)
    texts = {
        "lexeme": rows[lexeme][:count],
        "known": pl.Series(models.cells.names).gather(known.forms.cells[origins[:, WORD]]),
        "known_form": rows[form][:count],
        "wanted_form": rows[form][count:],
        "supports": predictor.spell(known, origins),
    }
    votes = pl.DataFrame(texts, dict.fromkeys(texts, pl.String))
    votes = votes.with_columns(weight=np.where(votes["supports"] == best, shares, -shares))
    sources = zip(votes["known"], known.texts(origins[:, WORD], models.spelling), strict=True)
    features = feature_table([f"{name} = {text}" for name, text in sources], votes["weight"].to_numpy())
    if answer.base and best and best not in votes["supports"]:
        features = pl.concat([feature_table([f"inflected from {answer.base}"], [answer.ranking[0][1]]), features])
    strongest = votes.sort(pl.col("weight").abs(), descending=True, maintain_order=True)
    strongest = strongest.unique(["lexeme", "supports"], keep="first", maintain_order=True)
    return Explanation(best, strongest.head(SHOWN), features)
