"""Starting a driver that outlives the terminal."""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
from typer import Exit

from bigkpca.engine.store.files import files_at
from bigkpca.runs.control.heartbeat import last_beat
from bigkpca.stopping import on_stop

# Windows has no sessions. A hidden console of its own keeps the driver from closing with the terminal.
_OWN_CONSOLE = getattr(subprocess, "CREATE_NO_WINDOW", 0)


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
            creationflags=_OWN_CONSOLE,
        )
        with on_stop(lambda: [process.terminate() for process in _family(driver.pid)]):
            while driver.poll() is None and not _under_way(last_beat(files), driver.pid):
                time.sleep(0.1)
        said.seek(0)
        sys.stderr.write(said.read().decode(errors="replace"))
    if driver.returncode:
        raise Exit(1)
    print(f"{run} is {last_beat(files)['state']}. See `bigkpca status {run}` and `bigkpca logs {run}`.")


def _under_way(beat: dict, pid: int) -> bool:
    """Say whether our driver is queued or has a time estimate, which it gets once its workers are checked."""
    ours = any(process.pid == beat.get("pid") for process in _family(pid))
    return ours and (beat["state"] == "queued" or beat["seconds_left"] is not None)


def _family(pid: int) -> list[psutil.Process]:
    """List a process with its children. In a virtual environment on Windows, the driver is a launcher's child."""
    with suppress(psutil.NoSuchProcess):
        started = psutil.Process(pid)
        return [*started.children(recursive=True), started]
    return []
