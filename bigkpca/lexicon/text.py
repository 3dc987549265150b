"""Opening a user's text file, so that every failure is one clear message."""

import codecs
import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

import polars as pl

from bigkpca.errors import UserError
from bigkpca.lexicon.memory import COPIES_WHEN_WHOLE, SMALL_BYTES, require_memory
from bigkpca.lexicon.source import Source

BLOCK = 2**22
MAX_LINE = 2**22
MAX_BYTES = 2 * 10**9
LINE = "\0line"
"""The column that carries line numbers inside readers. No file can use this name, since NUL is refused."""


@contextmanager
def open_text(source: Source, newline: str | None = None) -> Iterator[TextIO]:
    """The file as text, unzipped if it ends in `.gz`, with `newline` as for `open`."""
    try:
        with _open(source, source.errors, newline) as stream:
            yield stream
    except UnicodeError:
        raise not_text(source, _first_undecodable_line(source)) from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{source.path}: not a whole gzip file ({error}). Copy or compress it again.") from None
    except OSError as error:
        raise UserError(f"{source.path}: {error.strerror or error}. Check the path.") from None


def read_block(stream: TextIO, source: Source, first_line: int) -> str:
    """The next few megabytes of whole lines, or "" at the end of the file."""
    text = stream.read(BLOCK)
    rest = stream.readline(MAX_LINE)
    if (nul := (text := text + rest).find("\0")) >= 0:
        raise not_text(source, first_line + text.count("\n", 0, nul))
    if len(rest) == MAX_LINE:
        line = first_line + text.count("\n", 0, -1)
        raise UserError(f"{source.path}:{line}: the line has over {MAX_LINE:,} characters. Put one entry on each line.")
    return text


def split_lines(text: str, first_line: int) -> pl.DataFrame:
    """A block's lines in the column `text`, beside their numbers."""
    lines = pl.Series("text", [text.removesuffix("\n")]).str.split("\n").explode()
    return lines.to_frame().with_row_index(LINE, first_line)


def line_blocks(source: Source, newline: str | None = None, *, blank: bool = False) -> Iterator[pl.DataFrame]:
    """The file's lines, a block at a time, as `split_lines` gives them. Blank ones are left out unless `blank`."""
    with open_text(source, newline) as stream:
        line = 1
        while (text := read_block(stream, source, line)) or line == 1:
            block = split_lines(text, line)
            line += block.height
            yield block if blank else block.filter(pl.col("text").str.contains(r"\S"))


def read_lines(source: Source, *, blank: bool = False) -> pl.DataFrame:
    """All of `line_blocks` at once."""
    blocks, size = [], 0.0
    for block in line_blocks(source, blank=blank):
        check_size(source, size := size + block.estimated_size())
        blocks.append(block)
    return pl.concat(blocks)


def check_size(source: Source, size: float) -> None:
    """Refuse a source that takes `size` bytes, if that is too much to hold at once."""
    if size > MAX_BYTES:
        raise UserError(
            f"{source.path}: holds more than {MAX_BYTES / 1e9:g} GB, the limit for a lexicon. "
            "Remove the columns or rows that the job does not need."
        )
    if size > SMALL_BYTES:
        require_memory(
            source.path, "reading this format, which is held whole,", COPIES_WHEN_WHOLE * size, source.memory
        )


def _open(source: Source, errors: str, newline: str | None = None) -> TextIO:
    try:
        encoding = "utf-8-sig" if codecs.lookup(source.encoding).name == "utf-8" else source.encoding
        if source.path.suffix.lower() == ".gz":
            return gzip.open(source.path, "rt", encoding=encoding, errors=errors, newline=newline)
        return source.path.open(encoding=encoding, errors=errors, newline=newline)
    except LookupError:
        raise UserError(f'{source.path}: unknown encoding "{source.encoding}". Try "utf-8" or "cp1252".') from None


def _first_undecodable_line(source: Source) -> int:
    line = 1
    try:
        with _open(source, "replace") as stream:
            while (text := stream.read(BLOCK)) and "\ufffd" not in text:
                line += text.count("\n")
    except (UnicodeError, OSError, EOFError, zlib.error):
        return line
    return line + text.partition("\ufffd")[0].count("\n")


def not_text(source: Source, line: int) -> UserError:
    named = ', or name its encoding, such as "cp1252", "latin-1" or "utf-16": with encoding = "…" under '
    advice = named + source.encoding_key if source.encoding_key else ""
    return UserError(f"{source.path}:{line}: this is not {source.encoding} text. Save the file as UTF-8{advice}.")
