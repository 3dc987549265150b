"""Rendering a report as one HTML page that needs no network."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader
from markupsafe import Markup
from matplotlib.figure import Figure

from bigkpca.errors import UserError
from bigkpca.report.content import sections
from bigkpca.report.figures import saved, styled
from bigkpca.runs.run import Run

_FOLDER = Path(__file__).parent
_SIGNATURE = '<meta name="generator" content="bigkpca">'
_SHARES = ("accuracy", "low", "high", "share", "precision", "recall", "unreachable")


def write_report(run: Run, name: str, out: Path, figures: Path | None = None, words: bool = True) -> None:
    """Write the page, and each figure as SVG and PDF in the folder `figures`. Only an earlier report is overwritten."""
    if out.exists() and _SIGNATURE.encode() not in out.read_bytes()[:500]:
        raise UserError(f"{out} exists and is not a report. Choose another --out.")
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
        out.write_text(page, encoding="utf-8", newline="\n")
        for section in parts:
            if figures and section.figure:
                figures.mkdir(parents=True, exist_ok=True)
                for kind in ("svg", "pdf"):
                    (figures / f"{section.name}.{kind}").write_bytes(saved(section.figure, kind))


def _inline(figure: Figure) -> Markup:
    """Matplotlib has escaped the figure's text."""
    svg = saved(figure, "svg").decode()
    return Markup(svg[svg.index("<svg") :])


def _cell(value: object, column: str) -> str:
    if isinstance(value, float):
        return f"{value:.2%}" if column.endswith(_SHARES) else f"{value:.4g}"
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)
