"""Rules that a paper can print: each change or class, with the endings and beginnings at which it is reliable.

The counts follow Albright and Hayes (2003). A rule's *scope* is the words that it could apply to, and its *hits* are
those that it gets right. An *island of reliability* is a context in which a change does much better than in general.
The rules describe the training rows, and no prediction uses them.

- `islands.py` chooses the few contexts that are worth listing for one change.
- `outcomes.py` finds the words that can take each edit or class, and those that do.
- `notation.py` writes an edit as a schema, such as XaY → XäYe.
- `table.py` makes the export `rules`.
"""
