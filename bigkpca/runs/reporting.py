"""Saving a run's report and figures."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bigkpca.engine.store.arrays import Store
from bigkpca.engine.store.files import Memory
from bigkpca.errors import UserError
from bigkpca.models.kpca.inference import Space
from bigkpca.report.content import chapters
from bigkpca.report.figures import saved, styled
from bigkpca.report.map.choices import MapChoices
from bigkpca.report.map.figure import map_figure
from bigkpca.report.map.word_map import WordMap
from bigkpca.report.page import render
from bigkpca.report.subject import Subject
from bigkpca.runs.outputs import require_place
from bigkpca.runs.planning.pipeline import Pipeline
from bigkpca.runs.replacing import require_replaceable, saving


@dataclass(frozen=True)
class Reporter:
    store: Store
    pipeline: Pipeline
    space: Callable[[], Space]
    words: bool
    force: bool

    def report(self, choices: dict[str, Any], out: str | Path | None, figures: str | Path | None) -> Path:
        """No file is replaced unless all may be, and all have been written."""
        subject = self._subject()
        out = self._checked(Path(out or f"{subject.name}.html"))
        with styled():
            parts = list(chapters(subject, MapChoices.of(choices)))
        contents = {out: render(subject, parts).encode()}
        if figures:
            for part in parts:
                if figure := map_figure(part.map) if part.map else part.figure:
                    paths = {kind: Path(figures, f"{part.name}.{kind}") for kind in ("svg", "pdf")}
                    contents |= {path: saved(figure, kind) for kind, path in paths.items()}
            for path in contents:
                require_replaceable(path, self.force)
            Path(figures).mkdir(parents=True, exist_ok=True)
        self._save(contents)
        return out

    def figure(self, choices: dict[str, Any], out: str | Path | None) -> Figure:
        path = self._checked(Path(out)) if out else None
        if path and path.suffix.lower() not in (".svg", ".pdf", ".png"):
            raise UserError(f"{path}: that format is not written. End the name in .svg, .pdf or .png.")
        chosen = MapChoices.of(choices)
        figure = map_figure(WordMap(self._subject(), self.space(), chosen))
        if path:
            self._save({path: saved(figure, path.suffix.lower()[1:])})
        return figure

    def _subject(self) -> Subject:
        files, manifest = self.store.files, self.pipeline.manifest
        name = "run" if isinstance(files, Memory) else Path(str(files)).resolve().name
        return Subject(name, self.pipeline.task, self.store, self.space, manifest.notes, manifest.versions, self.words)

    def _checked(self, path: Path) -> Path:
        require_place(path)
        require_replaceable(path, self.force)
        return path

    def _save(self, contents: dict[Path, bytes]) -> None:
        with ExitStack() as stack:
            for path, content in contents.items():
                stack.enter_context(saving(path, self.force)).write_bytes(content)
