"""Filling the empty cells of a paradigm from its known cells, by analogy with the lexemes of a lexicon.

This is the paradigm cell filling problem of Ackerman, Blevins and Malouf (2009). To find the past of a verb whose
present is "sinkt", the model looks up *exemplars*: verbs of the lexicon whose present ends or begins alike. Each solves
a proportional analogy, such as trinkt : trank = sinkt : ?, and *votes* for the result. Each known form of the verb is
a *source* of such votes. One conditional logit weighs the votes, and a second turns the forms' summed weights into
probabilities. Both are fitted by predicting the lexicon's forms with their own lexeme held out. The model of the task
`inflect` takes the probability that no vote is right, so that new cells and new changes get an answer too.

    cells.py            The lexicon's cells, and which of them occur in one paradigm.
    forms.py            Paradigms as flat arrays.
    proportions.py      Solving a : b = word : ?.
    exemplars.py        The index that finds a form's exemplars, with each cell's reliability for each other.
    features.py         The named features of votes and of candidate forms. Their prior weights are in prior.toml.
    votes.py            Casting the votes on one question.
    candidates.py       Adding up the votes for each form.
    analogy.py          Fitting, applying and storing the two conditional logits.
    inflectors.py       The inflection model.
    completion.py       Mixing analogy with inflection.
    method.py           The stages that fit a run's models.
    reading.py          Reading and checking a table of paradigms.
    answering.py        Predicting and scoring the rows of a user's table, and the votes behind one answer.
    rules.py            The export `rules`, which leads from each cell's base cell.
    classes/            Inflection classes.
    predictability.py, principal_parts.py, contradictions.py      The exports of these names.
"""
