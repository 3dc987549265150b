"""Starting a driver that outlives the terminal."""

import subprocess
import sys
import tempfile
import time

from typer import Exit

from bigkpca.runs.control.heartbeat import last_beat
from bigkpca.stopping import on_stop
from bigkpca.store.files import files_at


def detach(arguments: list[str], run: str) -> None:
    """Run a command in a session of its own. Wait until it is under way, so that a bad job is reported here and now."""
    files = files_at(run)
    with tempfile.TemporaryFile() as said:
        driver = subprocess.Popen(
            [sys.executable, "-P", "-m", "bigkpca", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=said,
            start_new_session=True,
        )
        with on_stop(driver.terminate):
            while driver.poll() is None and not _under_way(last_beat(files), driver.pid):
                time.sleep(0.1)
        said.seek(0)
        sys.stderr.write(said.read().decode(errors="replace"))
    if driver.returncode:
        raise Exit(1)
    print(f"{run} is {last_beat(files)['state']}. See `bigkpca status {run}` and `bigkpca logs {run}`.")


def _under_way(beat: dict, pid: int) -> bool:
    """A driver has an estimate only once its workers have passed their checks."""
    return beat.get("pid") == pid and (beat["state"] == "queued" or beat["seconds_left"] is not None)
