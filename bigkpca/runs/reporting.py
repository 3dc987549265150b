"""Saving a run's report and figures."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bigkpca.errors import UserError
from bigkpca.model.inference import Space
from bigkpca.report.content import chapters
from bigkpca.report.figures import CREATOR, saved, styled
from bigkpca.report.map.choices import MapChoices
from bigkpca.report.map.figure import map_figure
from bigkpca.report.map.word_map import WordMap
from bigkpca.report.page import SIGNATURE, render
from bigkpca.report.subject import Subject
from bigkpca.runs.planning.pipeline import Pipeline
from bigkpca.runs.replacing import holds_data, not_replaced
from bigkpca.store.arrays import Store
from bigkpca.store.files import Memory

_MARKS = {"report": SIGNATURE, "figure": CREATOR}


@dataclass(frozen=True)
class Reporter:
    store: Store
    pipeline: Pipeline
    space: Callable[[], Space]
    words: bool
    force: bool

    def report(self, choices: dict[str, Any], out: str | Path | None, figures: str | Path | None) -> Path:
        """Nothing is written if any file would be replaced that is not an earlier report or figure."""
        subject = self._subject()
        out = self._checked(Path(out or f"{subject.name}.html"), "report")
        with styled():
            parts = list(chapters(subject, MapChoices.of(choices)))
        contents = {out: render(subject, parts).encode()}
        if figures:
            for part in parts:
                if figure := map_figure(part.map) if part.map else part.figure:
                    paths = {kind: Path(figures, f"{part.name}.{kind}") for kind in ("svg", "pdf")}
                    contents |= {self._checked(path, "figure"): saved(figure, kind) for kind, path in paths.items()}
            Path(figures).mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
        return out

    def figure(self, choices: dict[str, Any], out: str | Path | None) -> Figure:
        path = self._checked(Path(out), "figure") if out else None
        if path and path.suffix.lower() not in (".svg", ".pdf", ".png"):
            raise UserError(f"{path}: that format is not written. End the name in .svg, .pdf or .png.")
        chosen = MapChoices.of(choices)
        figure = map_figure(WordMap(self._subject(), self.space(), chosen))
        if path:
            path.write_bytes(saved(figure, path.suffix.lower()[1:]))
        return figure

    def _subject(self) -> Subject:
        files, manifest = self.store.files, self.pipeline.manifest
        name = "run" if isinstance(files, Memory) else Path(str(files)).resolve().name
        return Subject(name, self.pipeline.task, self.store, self.space, manifest.notes, manifest.versions, self.words)

    def _checked(self, path: Path, kind: str) -> Path:
        if not self.force and holds_data(path) and _MARKS[kind].encode() not in path.read_bytes():
            raise not_replaced(path, kind)
        return path
