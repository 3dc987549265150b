"""What every kind of store's lock has in common."""

from bigkpca.errors import UserError

LOCK = "control/lock"


def in_use(run: object) -> UserError:
    return UserError(f"{run} is in use by another driver. Wait for it, or run `bigkpca cancel {run}`.")
