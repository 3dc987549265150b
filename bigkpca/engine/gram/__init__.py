"""The three routes to a Gram matrix: stored, streamed and factored.

`spec` describes a matrix, `choice` picks its route by `costs`, and `routes` opens it as an operator. The stored and
streamed routes are `tiles`, `passes` over them, and `landmarks`. The factored route is, in reading order:

    factored.py        the operator X Xᵀ, as the work on one block of rows
    listing.py         the features of items as sparse rows
    row_blocks.py      how the rows are cut into blocks, and the blocks dealt out to workers
    feature_blocks.py  the blocks that one process keeps or makes again
    block_passes.py    running a pass over the blocks, on threads or on a cluster
    pairwise_sum.py    adding the workers' sums in one fixed order
"""
