"""Reading trees from brackets, such as `(S (NP (D the) (N dog)) (VP barks))`."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import regex

from bigkpca.errors import UserError
from bigkpca.jit import compiled
from bigkpca.kernels.forest import Forest
from bigkpca.lexicon.symbols import Spelling
from bigkpca.lexicon.words import Words, offsets_of

_OPEN, _CLOSE = 0, 1
_NO_TREE, _NO_LABEL, _UNCLOSED, _TRAILING = 1, 2, 3, 4
_FAULTS = {
    _NO_TREE: 'a tree begins with "(", as in (S (NP dogs) (VP bark))',
    _NO_LABEL: 'this "(" has no label. Only one pair of brackets around the whole tree may lack it',
    _UNCLOSED: 'this "(" is never closed. Add ")", and write a bracket in the text as -LRB-',
    _TRAILING: "the tree has already ended. Keep one tree a row, and write a bracket in the text as -RRB-",
}
_WRAPPED = regex.compile(r"\s*\((?:\s*(?<part>(?<node>\((?:[^()]++|(?&node))*+\)))){2,}+\s*\)\s*")
_NOT_SYNTAX = re.compile(r"\(\s*(ID|METADATA)[\s(]")
_PUNCTUATION = re.compile(r"\(\s*([^\w\s(]+|CODE|PUNCT?)\s")


def parse_trees(texts: Sequence[str]) -> Forest:
    """One tree for each text. Unlabelled brackets around a whole tree are dropped, and `(X)` is the leaf X."""
    forest, faults = parse_leniently(texts)
    for row, message in faults:
        raise UserError(f"tree {row + 1}: {message}")
    return forest


def parse_leniently(texts: Sequence[str]) -> tuple[Forest, Iterator[tuple[int, str]]]:
    """The forest, in which a malformed text has no nodes, and the row and a message for each such text."""
    forest, faults = _parse(texts)
    if mended := {
        row: tree for row in np.flatnonzero(forest.labels.lengths == 0).tolist() if (tree := _unwrapped(texts[row]))
    }:
        return _parse([mended.get(row, text) for row, text in enumerate(texts)])
    return forest, faults


def _unwrapped(text: str) -> str | None:
    """Remove unlabelled brackets around a tree and its id or punctuation, as in the Penn historical corpora."""
    if not (found := _WRAPPED.fullmatch(text)):
        return None
    pieces = [piece for piece in found.captures("part") if not _NOT_SYNTAX.match(piece)]
    if len(pieces) == len(found.captures("part")) and sum(not _PUNCTUATION.match(piece) for piece in pieces) > 1:
        return None
    return pieces[0] if len(pieces) == 1 else f"(ROOT {' '.join(pieces)})"


def _parse(texts: Sequence[str]) -> tuple[Forest, Iterator[tuple[int, str]]]:
    tokens = Spelling("spaces").split([text.replace("(", " ( ").replace(")", " ) ") for text in texts]).over("()")
    nodes, parents = np.empty((2, len(tokens.symbols)), np.int64)
    sizes, faults, places = np.zeros((3, len(texts)), np.int64)
    count = _link(tokens.symbols, tokens.offsets, nodes, parents, sizes, faults, places)
    labels = Words(tokens.symbols[nodes[:count]] - np.int32(2), offsets_of(sizes), tokens.alphabet[2:])
    messages = (
        (row, f"at character {_character(texts[row], places[row])} of the tree: {_FAULTS[faults[row]]}.")
        for row in np.flatnonzero(faults).tolist()
    )
    return Forest(labels, parents[:count].copy()), messages


def _character(text: str, token: int) -> int:
    return next((match.start() + 1 for match in islice(re.finditer(r"[()]|[^()\s]+", text), token, None)), 1)


@compiled
def _link(
    tokens: np.ndarray,
    offsets: np.ndarray,
    nodes: np.ndarray,
    parents: np.ndarray,
    sizes: np.ndarray,
    faults: np.ndarray,
    places: np.ndarray,
) -> int:
    """Fill each node's token and parent, and each text's size or else its fault and that token. Counts the nodes."""
    count = 0
    for row in range(len(sizes)):
        start, stop, first = offsets[row], offsets[row + 1], count
        wrapped = stop - start > 1 and tokens[start] == _OPEN and tokens[start + 1] == _OPEN
        at, parent = start + wrapped, -1
        fault = 0 if at < stop and tokens[at] == _OPEN else _NO_TREE
        while not fault and (parent >= 0 or count == first):
            if at == stop:
                fault, at = _UNCLOSED, nodes[parent] - 1
            elif tokens[at] == _CLOSE:
                parent, at = parents[parent], at + 1
            elif tokens[at] == _OPEN and (at + 1 == stop or tokens[at + 1] <= _CLOSE):
                fault = _NO_LABEL
            else:
                opens = tokens[at] == _OPEN
                nodes[count], parents[count] = at + opens, parent
                parent = count if opens else parent
                count, at = count + 1, at + 1 + opens
        if not fault and wrapped:
            if at == stop:
                fault, at = _UNCLOSED, start
            elif tokens[at] == _CLOSE:
                at += 1
        if not fault and at < stop:
            fault = _TRAILING
        if fault:
            faults[row], places[row], count = fault, at - start, first
        sizes[row] = count - first
    return count
