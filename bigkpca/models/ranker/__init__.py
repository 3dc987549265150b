"""The ranker is a kernel machine that scores candidate answers. It serves `classify` and the edits of `inflect`.

A linear map takes a word's kernel features to one score for each *output*. An output is a class, or a property of an
edit. A candidate answer is a set of outputs and scores their sum, so answers that share outputs share what is learnt.
The map is fitted as a structured SVM (Tsochantaridis et al. 2005) with a squared hinge loss, or by kernel ridge
regression as in Buch (2011). A softmax whose temperature is fitted on held-out rows gives the probabilities.

- `answers.py` defines candidates, outputs and the training set.
- `classes.py` implements them for classes. `models/edits` does so for word forms.
- `ranking.py` is the mathematics of the SVM: dual coordinate descent on arrays.
- `weight_table.py` holds its sparse weights while they grow.
- `learner.py` is the interface of `margin.py`, which stores the SVM, and `squared.py`, which stores the regression.
- `method.py` joins answers and a learner into a model that fits, predicts and explains.
- `default_kernel.py` and `defaults.py` settle what a job leaves open.
- `class_loadings.py` exports the weights of the features.
"""
