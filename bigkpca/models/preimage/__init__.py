"""Prediction of strings by kernel regression and pre-image search (Buch 2011, appendix D), for `output = "ngrams"`.

A regression on the input's principal components predicts a *point* in the feature space of the answers. Most points
belong to no string, so a local search edits the input until it is as near to the point as it gets. In reading order:

    moves.py         lists the single edits of a word
    search.py        is the greedy or beam search
    scorers.py       measures the edited words against the point, under any kernel
    ngram_scorer.py  does so faster under an n-gram kernel
    method.py        stages, stores and loads the model
    schemes.py       orders the insertion of several kinds of mark, for `markup`
"""
