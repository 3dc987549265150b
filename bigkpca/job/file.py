"""Reading a job file, with errors that name the line."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ByteSize, TypeAdapter, ValidationError

from bigkpca.errors import KeyProblem, UserError, suggest
from bigkpca.job.keys import Job

_PACKAGE = Path(__file__).parent.parent


@dataclass(frozen=True)
class JobFile:
    """A job's text, and the `KEY=VALUE` settings that override it."""

    path: Path
    text: str
    settings: tuple[str, ...] = ()

    @classmethod
    def find(cls, name: str | Path, settings: Sequence[str] = ()) -> "JobFile":
        """Read a file, or else the bundled job of that name."""
        path = Path(name)
        if not path.is_file():
            bundled = bundled_jobs()
            if str(name) not in bundled:
                raise UserError(f'"{name}" is neither a job file nor a bundled job. {suggest(str(name), bundled)}')
            path = bundled[str(name)]
        try:
            return cls(path, path.read_text(encoding="utf-8-sig"), tuple(settings))
        except UnicodeDecodeError:
            raise UserError(f"{path}: a job file must be UTF-8 text") from None

    def parse(self) -> Job:
        try:
            keys = tomllib.loads(self.text)
        except tomllib.TOMLDecodeError as error:
            raise UserError(f"{self.path}: not valid TOML: {error}") from None
        for setting in self.settings:
            _apply(setting, keys)
        try:
            return parse_job(keys)
        except KeyProblem as problem:
            raise self.locate(problem) from None

    def resolve(self, key: str, path: str) -> Path:
        """Resolve a path: one in the file is relative to the file, and one from `--set` to the current folder."""
        return (Path() if self._is_set(key) else self.path.parent) / Path(path).expanduser()

    def locate(self, problem: KeyProblem) -> UserError:
        """Turn a problem with a key into an error that names the line, or the setting, where the key was given."""
        if self._is_set(problem.key):
            return UserError(f"--set {problem}")
        table, best = "", ""
        for number, line in enumerate(self.text.splitlines(), 1):
            if header := re.match(r"\s*\[([\w.]+)\]", line):
                name, table = header[1], header[1] + "."
            elif assignment := re.match(r"\s*([\w.]+)\s*=", line):
                name = table + assignment[1]
            else:
                continue
            if f"{problem.key}.".startswith(f"{name}."):
                best = f":{number}"
        return UserError(f"{self.path}{best}: {problem}")

    def _is_set(self, key: str) -> bool:
        return any(setting.partition("=")[0].strip() == key for setting in self.settings)


def bundled_jobs() -> dict[str, Path]:
    """The jobs that come with the package, by name. A wheel holds them inside it, and a checkout beside it."""
    folder = _PACKAGE / "jobs" if (_PACKAGE / "jobs").is_dir() else _PACKAGE.parent / "jobs"
    return {path.relative_to(folder).with_suffix("").as_posix(): path for path in sorted(folder.rglob("*.toml"))}


def parse_job(keys: dict[str, Any]) -> Job:
    """Validate a job's tables, and raise a `KeyProblem` for the most telling error."""
    try:
        return Job.model_validate(keys)
    except ValidationError as failure:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        errors = sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
    error, place = errors[0], [str(step) for step in errors[0]["loc"]]
    if error["type"] == "extra_forbidden":
        raise KeyProblem(".".join(place), f"unknown key. {suggest(place[-1], _keys_at(place[:-1]))}")
    if error["type"] == "missing":
        raise KeyProblem(".".join(place), "this key is required")
    # A union reports once for each of its types.
    alike = [other["msg"] for other in errors if other["loc"][:2] == error["loc"][:2]]
    message = ", or ".join(dict.fromkeys(m.removeprefix("Value error, ").removeprefix("Input ") for m in alike))
    found = "" if isinstance(error["input"], dict) else f", not {error['input']!r}"
    raise KeyProblem(".".join(place[:2]) or "job", message + found)


def parse_size(size: str | int) -> int:
    try:
        return int(TypeAdapter(ByteSize).validate_python(size))
    except ValidationError:
        raise UserError(f'A memory limit is a size such as 1.5GB, not "{size}".') from None


def _keys_at(place: list[str]) -> list[str]:
    """List the keys that the table at `place` may have."""
    section: type[BaseModel] = Job
    for field in place:
        if field in section.model_fields:
            annotation = section.model_fields[field].annotation
            kinds = (annotation, *get_args(annotation))
            section = next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), section)
    return list(section.model_fields)


def _apply(setting: str, keys: dict[str, Any]) -> None:
    """Apply one `KEY=VALUE` setting. The value is TOML if it parses, and else text. An empty one removes the key."""
    key, equals, text = (piece.strip() for piece in setting.partition("="))
    if not equals:
        raise UserError(f'--set takes KEY=VALUE, as in model.components=200, not "{setting}"')
    *tables, name = key.split(".")
    for table in tables:
        keys = keys.setdefault(table, {})
        if not isinstance(keys, dict):
            raise UserError(f'--set {key}: "{table}" is not a table')
    if not text:
        keys.pop(name, None)
        return
    try:
        keys[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        keys[name] = text
