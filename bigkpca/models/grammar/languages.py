"""The example languages of Buch (2011, sections 4.5 and 7.2), with near misses."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, count
from random import Random

import polars as pl

Tree = str | tuple
"""A tree is a leaf, or a tuple of a label and its children."""
Rules = dict[str, list[str]]
"""A grammar lists each label's right-hand sides. The first label is the start symbol."""

_HEIGHT = 8
_LONGEST_HALF = 6


@dataclass(frozen=True)
class Language:
    """`draw` makes a member, `perturb` changes one slightly, and `accepts` tells if a string is in the language."""

    draw: Callable[[Random], Tree]
    perturb: Callable[[Tree, Random], Tree]
    accepts: Callable[[str], object]

    def near_miss(self, random: Random) -> Tree:
        perturbed = (self.perturb(self.draw(random), random) for _ in count())
        return next(tree for tree in perturbed if not self.accepts(yield_of(tree)))

    def examples(self, train: int, test: int, seed: int) -> pl.DataFrame:
        """Draw `train` members, `test` more, and `test` near misses. The draws are independent, so they may repeat."""
        random = Random(seed)
        trees = [self.draw(random) for _ in range(train + test)] + [self.near_miss(random) for _ in range(test)]
        columns = {
            "string": [yield_of(tree) for tree in trees],
            "tree": [bracketed(tree) for tree in trees],
            "member": ["yes"] * (train + test) + ["no"] * test,
            "split": ["train"] * train + ["test"] * 2 * test,
        }
        return pl.DataFrame(columns)


def yield_of(tree: Tree) -> str:
    return tree if isinstance(tree, str) else "".join(map(yield_of, tree[1:]))


def bracketed(tree: Tree) -> str:
    return tree if isinstance(tree, str) else f"({' '.join(map(bracketed, tree))})"


def _derive(rules: Rules, random: Random) -> Tree:
    """Sample a derivation with equally likely rules, and start again if it grows higher than `_HEIGHT`."""

    def grow(symbol: str, height: int) -> Tree | None:
        if symbol not in rules:
            return symbol
        children = []
        for child in random.choice(rules[symbol]).split():
            if height == 1 or (subtree := grow(child, height - 1)) is None:
                return None
            children.append(subtree)
        return (symbol, *children)

    return next(filter(None, (grow(next(iter(rules)), _HEIGHT) for _ in count())))


def _with_leaves(tree: Tree, leaves: Iterator[str]) -> Tree:
    return next(leaves) if isinstance(tree, str) else (tree[0], *(_with_leaves(child, leaves) for child in tree[1:]))


def _swap(tree: Tree, random: Random) -> Tree:
    leaves = list(yield_of(tree))
    first, second = random.sample(range(len(leaves)), 2)
    leaves[first], leaves[second] = leaves[second], leaves[first]
    return _with_leaves(tree, iter(leaves))


def _substitute(alphabets: Sequence[str], tree: Tree, random: Random) -> Tree:
    """Replace one leaf by a random symbol of its own alphabet."""
    leaves = list(yield_of(tree))
    place = random.randrange(len(leaves))
    leaves[place] = random.choice(next(alphabet for alphabet in alphabets if leaves[place] in alphabet))
    return _with_leaves(tree, iter(leaves))


def _lengthen(label: str, tree: Tree, random: Random) -> Tree:
    return (label, tree, random.choice("abc"))


def _even(draw: Callable[[Random], Tree], odd_label: str) -> Language:
    return Language(draw, partial(_lengthen, odd_label), lambda text: len(text) % 2 == 0)


def _two_sided(left: Sequence[str], right: Sequence[str]) -> Tree:
    """Build a right-branching tree over the symbols `left`, which ends in a left-branching one over `right`."""
    tree: Tree = left[-1]
    for symbol in right:
        tree = ("X", tree, symbol)
    for symbol in reversed(left[:-1]):
        tree = ("X", symbol, tree)
    return tree


def _left_branching(random: Random) -> Tree:
    text = yield_of(_derive(_ALTERNATING, random))
    return _two_sided(text[0], text[1:])


def _balanced(text: str) -> bool:
    depths = list(accumulate(1 if symbol == "a" else -1 for symbol in text))
    return min(depths) == 0 == depths[-1]


def _mirror(left: str, right: str) -> Language:
    rules = {"X": [f"{a} {middle} {b}" for a, b in zip(left, right, strict=True) for middle in ("", "X")]}
    partner = str.maketrans(left, right)

    def accepts(text: str) -> bool:
        first = text[: len(text) // 2]
        return set(first) <= set(left) and text == first + first[::-1].translate(partner)

    return Language(partial(_derive, rules), _swap, accepts)


def _counting(outer: int, inner: int) -> Tree:
    tree: Tree = ("X", "b", "c")
    for left, right in [("b", "c")] * (inner - 1) + [("a", "d")] * outer:
        tree = ("X", left, tree, right)
    return tree


def _miscount(tree: Tree, random: Random) -> Tree:
    size = len(yield_of(tree)) // 4
    return _counting(*random.sample([size, size + 1], 2))


def _copy(random: Random) -> Tree:
    half = random.choices("abcdefgh", k=random.randint(1, _LONGEST_HALF))
    return _two_sided(half, half)


def _scrambled(random: Random) -> Tree:
    verbs = random.choices("abcd", k=random.randint(1, _LONGEST_HALF))
    return _two_sided([verb.upper() for verb in random.sample(verbs, len(verbs))], verbs)


def _has_arguments(text: str) -> bool:
    nouns, verbs = text[: len(text) // 2], text[len(text) // 2 :]
    return verbs.islower() and sorted(nouns) == sorted(verbs.upper())


def _free(shortest: int, longest: int) -> Language:
    def draw(random: Random) -> Tree:
        return ("X", *random.choices("ab", k=random.randint(shortest, longest)))

    return Language(draw, partial(_substitute, ["abc"]), re.compile(f"[ab]{{{shortest},{longest}}}").fullmatch)


def _pairs(left: str, right: str) -> list[str]:
    return [f"{a} {b}" for a in left for b in right]


_ALTERNATING = {"X": _pairs("Y", "abc") + _pairs("abc", "abc"), "Y": _pairs("X", "abc")}
_ENGLISH = {
    "S": ["NP VP", "NP v"],
    "NP": ["d n", "d N'", "NP PP"],
    "N'": ["a N'", "a n"],
    "PP": ["p NP"],
    "VP": ["v NP", "v NP PP", "v NP S"],
}
# That grammar needs no centre-embedding, so its strings form a regular language.
_ENGLISH_STRINGS = re.compile("(NvN)*NvN?".replace("N", "(da*n(pda*n)*)"))

LANGUAGES = {
    "even-1": _even(_left_branching, "X"),
    "even-2": _even(partial(_derive, _ALTERNATING), "Y"),
    "even-3": _even(partial(_derive, {"X": ["X X", *_pairs("abc", "abc")]}), "X"),
    "bracket": Language(partial(_derive, {"X": ["X X", "a X b", "a b"]}), _swap, _balanced),
    "palin-disj": _mirror("abcd", "efgh"),
    "palin": _mirror("abcd", "abcd"),
    "an-dn": Language(
        lambda random: _counting(*[random.randint(1, _LONGEST_HALF)] * 2),
        _miscount,
        lambda text: text == "".join(symbol * (len(text) // 4) for symbol in "abcd"),
    ),
    "copy": Language(_copy, partial(_substitute, ["abcdefgh"]), lambda text: text == text[: len(text) // 2] * 2),
    "germ-scramb": Language(_scrambled, partial(_substitute, ["abcd", "ABCD"]), _has_arguments),
    "english": Language(partial(_derive, _ENGLISH), _swap, _ENGLISH_STRINGS.fullmatch),
    "ab-6": _free(6, 6),
    "ab-12": _free(1, 12),
}
