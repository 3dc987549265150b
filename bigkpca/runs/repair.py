"""Finding damage, and marking what must be done again."""

from collections.abc import Sequence
from dataclasses import dataclass

from bigkpca.cluster.workers import Threads
from bigkpca.stages.receipts import Receipts
from bigkpca.stages.stage import Stage
from bigkpca.store.documents import Documents


@dataclass(frozen=True)
class Damage:
    stage: str
    part: int
    keys: list[str]


def find_damage(stages: Sequence[Stage], store: Documents) -> list[Damage]:
    """Read every file of every done part."""
    parts = ((stage.name, part) for stage in stages for part in sorted(Receipts(store, stage.name).done()))
    checked = Threads().map(lambda done: Damage(*done, Receipts(store, done[0]).damaged(done[1])), parts)
    return [damage for damage in checked if damage.keys]


def forget(damages: Sequence[Damage], stages: Sequence[Stage], store: Documents) -> None:
    """Unless a part always writes the same bytes, what was built on it is done again too, and is forgotten first."""
    damaged = {damage.stage for damage in damages}
    first = next((at for at, stage in enumerate(stages) if stage.name in damaged and not stage.exact), len(stages))
    for stage in reversed(stages[first + 1 :]):
        Receipts(store, stage.name).forget()
    for damage in damages:
        Receipts(store, damage.stage).forget(damage.part)
