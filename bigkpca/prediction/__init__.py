"""Applying a finished run's model to new rows.

The columns of a result are declared in `bigkpca/schema.py`, which lies low enough for the models that make them.

rows.py          turns Python's containers into tables of text.
column_types.py  gives numbers their types back.
pipeline.py      takes one batch through normalization, imputation and the model.
paradigms.py     does the same where a row's answer depends on the other rows of its lexeme.
batches.py       runs the batches on threads or on a cluster.
output/          writes tables and reports to files.
"""
