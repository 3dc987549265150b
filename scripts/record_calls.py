"""Rewrite `bigkpca/jit/usual_calls.jsonl`. Run it after a change to the arguments of a compiled function."""

import json
import multiprocessing
import os
import tempfile
import time
from contextlib import chdir, suppress
from pathlib import Path

import numba
from numba.core.dispatcher import Dispatcher

from bigkpca.cli import app
from bigkpca.jit.ahead import USUAL_CALLS
from bigkpca.jit.signatures import from_json, name_of, to_json

NOUNS = 'dataset = "de_nouns", input = "singular"'
LEXICONS = {
    "embed": NOUNS,
    "classify": f'{NOUNS}, target = "gender"',
    "inflect": f'{NOUNS}, target = "plural"',
    "transduce": 'dataset = "en_syllables", input = "word", target = "phones", target_symbols = "spaces"',
    "markup": 'dataset = "en_syllables", input = "phones", target = "syllables", symbols = "spaces"',
}


def calls_of(task: str) -> list[str]:
    """The slowest to compile come first. A function asks for each signature once, so a task needs its own process."""
    seconds, first_call = {}, Dispatcher._compile_for_args

    def record(dispatcher: Dispatcher, *arguments: object) -> object:
        started, compiled = time.process_time(), first_call(dispatcher, *arguments)
        with suppress(AttributeError, ValueError):  # Some types have no form in JSON.
            kinds = numba.typeof(arguments)
            if from_json(to_json(kinds)) == kinds:
                seconds[json.dumps([task, name_of(dispatcher), to_json(kinds)]) + "\n"] = time.process_time() - started
        return compiled

    Dispatcher._compile_for_args = record
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["BIGKPCA_CACHE"] = folder
        Path("job.toml").write_text(f'task = "{task}"\nlexicon = {{{LEXICONS[task]}, sample = 1000}}\n')
        app(["run", "job.toml", "--out", "run", "--workers", "1"], standalone_mode=False)
    return sorted(seconds, key=seconds.__getitem__, reverse=True)


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        USUAL_CALLS.write_text("".join(line for lines in pool.map(calls_of, LEXICONS, 1) for line in lines), "utf-8")
