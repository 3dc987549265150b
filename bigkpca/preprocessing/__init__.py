"""Preparing rows for a model, alike for the lexicon that it learns from and for the questions that it is asked.

For the lexicon: `lexicon` reads and selects the rows, `placeholders` and `given` check them, `paradigms` makes wide
tables long, `case` and `bundles` settle capitals and tags, and `columns` names what a run adds.

For questions: `normalizer` respells them by the lexicon's `capitals`, `alphabet` and `values`, `imputation` fills in
unknown values, and `screening` refuses a file that is coded differently.

Nothing here knows a task by name. Each task describes itself by its `traits`.
"""
