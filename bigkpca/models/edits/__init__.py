"""The edits inflect a word by applying a learnt change to its start, its inside and its end.

Each training pair is aligned, and of the many edits that would turn the word into its form it takes the one that the
other pairs support best. The ranker then learns from the kernel which edit suits which word. Treating inflection as
a choice among induced edits follows Chrupała (2008) and Durrett and DeNero (2013).

- `coding.py` numbers a word's symbols, and finds the anchors and the pieces that a change can refer to.
- `changes.py` defines changes, options and edits, and applies them.
- `analyses.py` lists the edits that explain one pair.
- `induction.py` chooses one for each pair, by hard expectation maximisation.
- `pools.py` decides which options the words of each group of `given` values may take.
- `outputs.py` describes an edit as a set of the ranker's outputs.
- `negatives.py` lists the wrong edits that training ranks below each right one.
- `search.py` finds a new word's best edits by beam search.
- `answers.py` joins all this for the ranker, plans its memory, and stores it.
"""
