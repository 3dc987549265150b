"""Saving a run's report and figures."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from bigkpca.errors import UserError
from bigkpca.prediction.output.atomic import guarded_write, require_place, require_replaceable
from bigkpca.report.content import chapters
from bigkpca.report.figures import saved, styled
from bigkpca.report.map.choices import MapChoices
from bigkpca.report.map.figure import map_figure
from bigkpca.report.map.word_map import WordMap
from bigkpca.report.page import render
from bigkpca.report.subject import Subject


def save_report(
    subject: Subject, choices: dict[str, Any], out: str | Path | None, figures: str | Path | None, force: bool
) -> Path:
    """Write the page and its figures. No file is replaced unless all may be, and all have been written."""
    out = _checked(Path(out or f"{subject.name}.html"), force)
    with styled():
        sections = list(chapters(subject, MapChoices.of(choices)))
    contents = {out: render(subject, sections).encode()}
    if figures:
        for section in sections:
            if figure := map_figure(section.map) if section.map else section.figure:
                contents |= {Path(figures, f"{section.name}.{kind}"): saved(figure, kind) for kind in ("svg", "pdf")}
        for path in contents:
            require_replaceable(path, force)
        Path(figures).mkdir(parents=True, exist_ok=True)
    _save(contents, force)
    return out


def draw_map(subject: Subject, choices: dict[str, Any], out: str | Path | None, force: bool) -> Figure:
    """Draw the map of the words, and save it if `out` is given."""
    path = _checked(Path(out), force) if out else None
    if path and path.suffix.lower() not in (".svg", ".pdf", ".png"):
        raise UserError(f"{path}: that format is not written. End the name in .svg, .pdf or .png.")
    chosen = MapChoices.of(choices)
    figure = map_figure(WordMap(subject, subject.space(), chosen))
    if path:
        _save({path: saved(figure, path.suffix.lower()[1:])}, force)
    return figure


def _checked(path: Path, force: bool) -> Path:
    require_place(path)
    require_replaceable(path, force)
    return path


def _save(contents: dict[Path, bytes], force: bool) -> None:
    with ExitStack() as stack:
        for path, content in contents.items():
            stack.enter_context(guarded_write(path, force)).write_bytes(content)
