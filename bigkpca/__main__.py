"""The `bigkpca` command, and `python -m bigkpca`."""

import atexit
import gc

from bigkpca.stopping import stopped_by_signals


def _spare_imports_from_collection() -> None:
    """Imports make objects that live to the end. Scanning them again and again takes a third of a short command."""
    usual = gc.get_threshold()

    def resume(phase: str, info: dict[str, int]) -> None:
        gc.freeze()
        gc.set_threshold(*usual)
        gc.callbacks.remove(resume)

    gc.set_threshold(200_000)
    gc.callbacks.append(resume)
    atexit.register(gc.freeze)


def main() -> None:
    _spare_imports_from_collection()
    with stopped_by_signals():
        # Imported here, so that Ctrl-C is clean during imports too.
        from bigkpca import cli

        cli.main()


if __name__ == "__main__":
    main()
