"""The tagger of the task `markup`, which puts marks such as stress and syllable boundaries into words.

A *site* is a gap between two symbols or at a word's edge, and its *label* is the run of marks there. For each mark, a
linear support vector machine scores every site from hashed features of its context. Viterbi search then finds the
word's best *marking*, a label for each site, under constraints that were counted off the lexicon. In reading order:

    marks.py         finds which symbols are marks, and checks the lexicon's rows
    labels.py        turns marked words into labels and back
    syllables.py     finds the nuclei and the boundary marks
    constraints.py   compiles rules such as "one stress a word" into a weighted automaton
    features.py      hashes the features of sites
    sections.py      groups the sites of a large lexicon, so that the groups can be trained apart
    lattice.py       searches the markings of whole words
    model.py         holds the weights, and makes the lattice for some words
    dual_descent.py  takes the optimizer's steps
    training.py      runs the epochs and the calibration
    explanation.py   names the features and training words behind an answer
    method.py        stages, stores and loads the model
    sectioned.py     does the same for a model in sections
    rules.py         describes marks by position, for the baselines and scores
"""
