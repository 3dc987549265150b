"""The `bigkpca` command, and `python -m bigkpca`."""

from bigkpca.heap import share_one_heap
from bigkpca.stopping import stopped_by_signals


def main() -> None:
    share_one_heap()
    with stopped_by_signals():
        # Imported here, so that Ctrl-C is clean during imports too.
        from bigkpca import cli

        cli.main()


if __name__ == "__main__":
    main()
