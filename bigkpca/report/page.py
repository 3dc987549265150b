"""Rendering a report as one HTML page that needs no network."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from matplotlib.figure import Figure

from bigkpca.report.content import sections
from bigkpca.report.figures import CREATOR, saved, styled
from bigkpca.runs.replacing import holds_data, not_replaced
from bigkpca.runs.run import Run

_FOLDER = Path(__file__).parent
_SIGNATURE = '<meta name="generator" content="bigkpca">'
_SHARES = ("accuracy", "low", "high", "share", "precision", "recall", "unreachable")


def write_report(
    run: Run, name: str, out: Path, figures: Path | None = None, words: bool = True, force: bool = False
) -> None:
    """Write the page, and each figure as SVG and PDF in the folder `figures`.

    Without `force`, nothing is written if any file would be replaced that is not an earlier report or figure.
    """
    environment = Environment(loader=FileSystemLoader(_FOLDER), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"svg": _inline, "cell": _cell}
    script = (_FOLDER / "search.js").read_text(encoding="utf-8")
    with styled():
        parts = list(sections(run, words))
        page = environment.get_template("page.html").render(
            name=name,
            task=run.job.task,
            extent=run.task.extent,
            sections=parts,
            signature=Markup(_SIGNATURE),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
        contents = {out: page.encode()}
        for section in parts:
            if figures and section.figure:
                contents |= {figures / f"{section.name}.{kind}": saved(section.figure, kind) for kind in ("svg", "pdf")}
    for path in contents:
        mark, what = (_SIGNATURE, "report") if path == out else (CREATOR, "figure")
        if not force and holds_data(path) and mark.encode() not in path.read_bytes():
            raise not_replaced(path, what)
    if figures:
        figures.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        path.write_bytes(content)


def _inline(figure: Figure) -> Markup:
    """Matplotlib has escaped the figure's text."""
    svg = saved(figure, "svg").decode()
    return Markup(svg[svg.index("<svg") :])


def _cell(value: object, column: str) -> str:
    if isinstance(value, float):
        return f"{value:.2%}" if column.endswith(_SHARES) else f"{value:.4g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
