"""The engine, which knows nothing of any model.

`store` keeps a run's checked arrays, `cluster` supplies workers, and `stages` runs resumable work on both. `gram`
multiplies by a Gram matrix, `solvers` finds eigenpairs and least squares from such products, and `plan` is what a task
lays out its stages with.
"""
