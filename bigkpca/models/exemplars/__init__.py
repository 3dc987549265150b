"""The generalized context model (Nosofsky 1986): every training word votes for its own rule, by its similarity.

Similarity falls exponentially with the summed weights of the dimensions in which two words differ. The weights' sum is
the model's sensitivity, and their shares are its attention. Buch (2011, §2.1.1) discusses it for inflection. It is a
baseline of every evaluation, and the model of `learner = "exemplars"`.

- `dimensions.py` describes words by their endings, beginnings, last vowels and `given` values, and compares them.
- `model.py` fits the weights, and lets the exemplars vote.
- `method.py` stores the model in a run, and answers from it.
"""
