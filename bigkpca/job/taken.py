"""How a task declares the keys that it takes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bigkpca.errors import KeyProblem
from bigkpca.job.keys import Job


@dataclass(frozen=True)
class Condition:
    """A condition under which a task takes a key.

    `holds` is called before and after the defaults are filled in, so it must accept a value that is still None.
    """

    text: str
    """It completes the sentence "The task takes it only …"."""
    holds: Callable[[Job], object]


@dataclass(frozen=True)
class Keys:
    """Some keys that a task takes. A key that is declared several times must meet every condition."""

    names: tuple[str, ...]
    condition: Condition | None = None

    def only(self, condition: Condition) -> "Keys":
        """Restrict these keys to the jobs that meet the condition."""
        return Keys(self.names, condition)


def keys_of(table: str, *names: str) -> Keys:
    return Keys(tuple(f"{table}.{name}" for name in names))


def reason_against(key: str, declared: Iterable[Keys], job: Job) -> str | None:
    """Say why the task would ignore this key in this job, or return None if it takes it."""
    if not (groups := [keys for keys in declared if key in keys.names]):
        return f'does not apply to the task "{job.task}"'
    for condition in (keys.condition for keys in groups):
        if condition and not condition.holds(job):
            return f'does not apply to this job. The task "{job.task}" takes it only {condition.text}.'
    return None


def refuse_other_keys(declared: Iterable[Keys], asked: Job, completed: Job | None = None) -> None:
    """Raise if the job as it was `asked` sets a key that the task would ignore.

    Conditions see the defaults of the `completed` job, except for the kernel, so they can tell if the user chose one.
    """
    job = completed.changed("model", kernel=asked.model.kernel) if completed else asked
    for key in asked.set_keys:
        if reason := reason_against(key, declared, job):
            raise KeyProblem(key, reason)
