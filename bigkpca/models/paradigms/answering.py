"""Predicting, scoring and explaining a long table's rows. One call must hold all that is known of their lexemes."""

import numpy as np
import polars as pl

from bigkpca.engine.store.arrays import Store
from bigkpca.job.keys import LexiconKeys
from bigkpca.lexicon.table import pieces_of
from bigkpca.models.base.explanation import SHOWN, Explanation, feature_table
from bigkpca.models.base.rankings import ranking_columns
from bigkpca.models.base.reachability import reachability
from bigkpca.models.paradigms.cells import Cells
from bigkpca.models.paradigms.completion import ParadigmPredictor
from bigkpca.models.paradigms.forms import Forms
from bigkpca.models.paradigms.method import ParadigmModels
from bigkpca.models.paradigms.votes import WORD, A, B
from bigkpca.preprocessing.columns import LEXICON, identities
from bigkpca.preprocessing.paradigms import CONTEXT, UNFILLED, is_form, roles
from bigkpca.schema import PROBABILITY

NO_FORM, OTHER_CLASS, NO_RULE = "no known form", "no known cell of this class", "no learnt change fits"


def supplied_forms(keys: LexiconKeys, frame: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
    """List the `row`, `lexeme`, `cell` and `form` of each supplied variant, and number all rows' lexemes."""
    lexeme, cell, form = roles(keys)
    lexemes = identities(frame, [lexeme])
    forms = frame.select(lexeme=lexemes, cell=cell, form=pieces_of(frame[form], keys.variants)).with_row_index("row")
    return forms.filter(is_form(frame[form])).explode("form", empty_as_null=False), lexemes


def predict_rows(predictor: ParadigmPredictor, keys: LexiconKeys, frame: pl.DataFrame, top: int) -> pl.DataFrame:
    """Fill the empty rows, or give the `reason` why not. A form that any row supplies comes back unchanged."""
    (_, cell, form), (forms, lexemes) = roles(keys), supplied_forms(keys, frame)
    known = predictor.encode(forms, lexemes.max(initial=-1) + 1)
    variants = forms.group_by("lexeme", "cell").agg(pl.col("form").unique().sort())
    supplied = {(lexeme, name): texts for lexeme, name, texts in variants.iter_rows()}
    rankings, reasons = [[(text, 1.0)] for text in frame[form].to_list()], [""] * len(frame)
    rows, with_forms = frame[form].is_in(UNFILLED).arg_true().to_numpy(), set(forms["lexeme"].to_list())
    wanted = frame[cell].gather(rows)
    # A wide table has blanks for the cells of all other classes, and these are no questions.
    foreign = _of_other_class(predictor.cells, known.forms, lexemes[rows], wanted) & bool(keys.cells)
    answers = predictor.answers(known, lexemes[rows], wanted)
    for row, name, answer, is_foreign in zip(rows.tolist(), wanted, answers, foreign, strict=True):
        texts = supplied.get((lexemes[row], name), [])
        rankings[row] = [(text, 1 / len(texts)) for text in texts] or ([] if is_foreign else answer.ranking)
        if lexemes[row] not in with_forms and not rankings[row]:
            reasons[row] = NO_FORM
        elif not rankings[row]:
            reasons[row] = NO_RULE if answer.base and not is_foreign else OTHER_CLASS
    columns = ranking_columns([ranking[:top] for ranking in rankings], top)
    return columns.with_columns(reason=pl.Series(reasons, dtype=pl.String))


def _of_other_class(cells: Cells, known: Forms, lexemes: np.ndarray, wanted: pl.Series) -> np.ndarray:
    """Say whether each lexeme has forms in some class of cells, but none in that of its wanted cell."""
    classes = np.array([*cells.classes, -1])
    own, asked = classes[known.cells], classes[cells.numbers(wanted)]
    owners, size = known.lexemes[own >= 0].astype(np.int64), len(classes)
    return (asked >= 0) & np.isin(lexemes, owners) & ~np.isin(lexemes * size + asked, owners * size + own[own >= 0])


def score_rows(predictor: ParadigmPredictor, keys: LexiconKeys, frame: pl.DataFrame) -> pl.DataFrame:
    """Score each row but those that are only `CONTEXT`. Variants in one cell get the sum of their probabilities."""
    forms, lexemes = supplied_forms(keys, frame)
    # If it stood in for another cell, a form would help to predict itself.
    known = predictor.encode(forms, lexemes.max(initial=-1) + 1, stand_ins=False)
    forms = forms.filter(~frame[CONTEXT].gather(forms["row"]))
    answers = predictor.answers(known, forms["lexeme"].to_numpy(), forms["cell"])
    rows, texts = forms["row"].to_numpy(), forms["form"].to_list()
    probabilities, reached = predictor.score(answers, forms["cell"], texts)
    probabilities[[not (answer.ranking or answer.base) for answer in answers]] = np.nan
    sums = np.bincount(rows, probabilities, len(frame)).astype(float)
    sums[np.bincount(rows, minlength=len(frame)) == 0] = np.nan
    flags = reachability(
        rows, len(frame), texts, reached, lambda some: [answers[at].ranking for at in some], predictor.spelling
    )
    scores = flags.insert_column(0, PROBABILITY.of(sums))
    return scores.select(pl.when(pl.col(PROBABILITY.name).is_not_null()).then(pl.all()))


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
