"""The memory that reading and planning may take."""

from bigkpca.errors import UserError

PROCESS_BYTES = 380e6
"""Python, the libraries and the compiler take this much."""
COPIES_WHEN_WHOLE = 6
"""Work on a whole table holds it about so many times: as read, as stored, and in part as Python strings."""
SMALL_BYTES = 12_000_000
"""A table of this size is held in memory whatever the limit."""


def require_memory(name: object, what: str, size: float, limit: float) -> None:
    """Refuse to do `what` with a file, if that takes `size` bytes and would bring the process over its `limit`."""
    if PROCESS_BYTES + size > limit:
        raise UserError(
            f"{name}: {what} needs more than {(PROCESS_BYTES + size) // 1e6:,.0f} MB of memory, and the limit is "
            f"{limit / 1e6:,.0f} MB. Raise --memory, or use fewer rows."
        )
