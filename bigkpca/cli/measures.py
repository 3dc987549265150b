"""Commands."""

from typer import Typer

app = Typer()
