"""Naive discriminative learning (NDL; Baayen et al. 2011): a linear mapping from cues to outcomes.

A learning event has cues, such as a word's letter pairs, and outcomes, such as its lexeme. An outcome's activation is
the sum of its weights from the cues that are present. The weights are learnt incrementally by the rule of Rescorla and
Wagner (1972), or directly as that rule's end state, which is the least-squares solution (Danks 2003). LDL learns its
mappings with the same code.

- delta_rule.py: the update for one event.
- incremental.py: the stage that applies it to all events.
- end_state.py: the stage that solves for the end state.
- mapping.py: either way of learning, from the rows of a lexicon.
- events.py: reading an event file or a corpus.
- event_mapping.py: either way of learning, from such events.
- activations.py: predictions and measures from the stored weights.
- labels.py: the outcomes of a lexicon's rows, and the names of a matrix's rows and columns.
- attachments.py: starting weights and other data that a run copies.
"""
