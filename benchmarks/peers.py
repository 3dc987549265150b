"""What users would run instead, each as a whole process: `python benchmarks/peers.py NAME ARGUMENT...`.

Predictors take a training and a test table, whose columns are the word, the answer, and any given values. They print
one prediction a line.
"""

import subprocess
import sys
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from statistics import median
from typing import Any


def sparse_pca(words: str, out: str) -> None:
    import numpy as np
    from sklearn.decomposition import PCA

    pca = PCA(200, svd_solver="arpack")
    np.save(f"{out}.coordinates", pca.fit_transform(_counter(4).fit_transform(_edged(_rows(words)))))
    print(*pca.singular_values_.astype(float) ** 2)


def kernel_pca(words: str, out: str, solver: str) -> None:
    import numpy as np
    from sklearn.decomposition import KernelPCA

    pca = KernelPCA(200, eigen_solver=solver, copy_X=False, random_state=0)
    np.save(f"{out}.coordinates", pca.fit_transform(_counter(4).fit_transform(_edged(_rows(words)))))
    print(*pca.eigenvalues_)


def nystroem(words: str, out: str, landmarks: str) -> None:
    """The top 50 components of (cosine + 1)⁴ on 1- to 3-grams. Batches keep it to one copy of the features."""
    import numpy as np
    from sklearn.decomposition import PCA
    from sklearn.kernel_approximation import Nystroem
    from sklearn.preprocessing import normalize

    counts = normalize(_counter(3).fit_transform(_edged(_rows(words))))
    mapping = Nystroem("poly", degree=4, gamma=1, coef0=1, n_components=int(landmarks), random_state=0, n_jobs=-1)
    mapping.fit(counts)
    features = np.empty((counts.shape[0], int(landmarks)), np.float32)
    for start in range(0, len(features), 20_000):
        features[start : start + 20_000] = mapping.transform(counts[start : start + 20_000])
    pca = PCA(50, svd_solver="covariance_eigh", copy=False)
    np.save(f"{out}.coordinates", pca.fit_transform(features))
    print(*pca.singular_values_.astype(float) ** 2)


def linear_svc(kind: str, train: str, test: str) -> None:
    """Counts of 1- to 5-grams, with given values as one more gram at the end."""
    from collections import Counter

    from sklearn.svm import LinearSVC

    counter, known, asked = _counter(5), _rows(train), _rows(test)
    labels = [_label(kind, *row[:2]) for row in known]
    # Each class costs a whole fit, and those of one or two words are almost never predicted.
    common = {label for label, count in Counter(labels).items() if count > 2}
    known, labels = [r for r, c in zip(known, labels, strict=True) if c in common], [c for c in labels if c in common]
    model = LinearSVC(C=0.1, dual=True, random_state=0).fit(counter.fit_transform(_edged(known)), labels)
    for row, label in zip(asked, model.predict(counter.transform(_edged(asked))), strict=True):
        print(_answer(kind, row[0], label))


def crfsuite(kind: str, train: str, test: str) -> None:
    """Labels each symbol with the marks before it, from the n-grams around it and its distance from both edges.

    Where words have one mark each, as with stress, it also gets their edges crossed with those distances.
    """
    import pycrfsuite

    once = median(len(answer.split()) - len(word.split()) == 1 for word, answer in _rows(train)) == 1

    def features(word: str) -> list[list[str]]:
        return [
            [f"{a}:{b}={' '.join(window[a:b])}" for a in range(4) for b in range(max(a + 1, 3), min(a + 4, 6) + 1)]
            + [f"{at}={window[at]}" for at in (0, 1, 4, 5)]
            + [f"left={place[0]}", f"right={place[1]}"]
            + [f"end{place[1]}={word.split()[-n:]}" for n in range(1, 6) if once]
            + [f"start{place[0]}={word.split()[:n]}" for n in range(1, 5) if once]
            for window, place in _windows(word, 3)
        ]

    trainer, tagger = pycrfsuite.Trainer(params={"c2": 0.3, "max_iterations": 100}, verbose=False), pycrfsuite.Tagger()
    for word, answer in _rows(train):
        trainer.append(features(word), _marks(word, answer))
    trainer.train(f"{train}.crf")
    tagger.open(f"{train}.crf")
    for word, _ in _rows(test):
        print(_marked(word, tagger.tag(features(word))))


def timbl(kind: str, train: str, test: str) -> None:
    """TRIBL2 with gain ratio: on a word's last 12 letters, or for markup on four symbols to each side of a site."""

    def instances(word: str, answer: str, *given: str) -> list[list[str]]:
        if kind == "markup":
            sites = zip(_windows(word, 4), _marks(word, answer), strict=True)
            return [[*window, *map(str, place), label] for (window, place), label in sites]
        return [[*word.rjust(12, "#")[-12:], *given, _label(kind, word, answer)]]

    for table in (train, test):
        lines = (" ".join(cell.encode().hex() for cell in cells) for row in _rows(table) for cells in instances(*row))
        Path(f"{table}.instances").write_text("\n".join(lines) + "\n", encoding="utf-8")
    command = [
        "timbl",
        "-a4",
        "-F",
        "Columns",
        "-f",
        f"{train}.instances",
        "-t",
        f"{test}.instances",
        "-o",
        f"{test}.out",
    ]
    subprocess.run(command, check=True, capture_output=True)
    labels = (bytes.fromhex(line.split()[-1]).decode() for line in Path(f"{test}.out").read_text("utf-8").splitlines())
    for word, *_ in _rows(test):
        print(
            _marked(word, [next(labels) for _ in word.split()])
            if kind == "markup"
            else _answer(kind, word, next(labels))
        )


def _rows(table: str) -> list[list[str]]:
    return [line.split("\t") for line in Path(table).read_text(encoding="utf-8").splitlines()[1:]]


def _counter(longest: int) -> Any:
    import numpy as np
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(analyzer="char", ngram_range=(1, longest), lowercase=False, dtype=np.float32)


def _edged(rows: list[list[str]]) -> list[str]:
    return [f"#{row[0]}#{''.join(row[2:]).upper()}" for row in rows]


def _label(kind: str, word: str, answer: str) -> str:
    """For inflection, the ending to remove and the ending to add."""
    shared = len(commonprefix([word, answer]))  # noqa: RUF071
    return answer if kind == "classify" else f"{word[shared:]}|{answer[shared:]}"


def _answer(kind: str, word: str, label: str) -> str:
    old, _, new = label.partition("|")
    return label if kind == "classify" else word.removesuffix(old) + new


def _windows(word: str, reach: int) -> Iterator[tuple[list[str], tuple[int, int]]]:
    symbols = word.split()
    padded = ["#"] * reach + symbols + ["#"] * reach
    return ((padded[at : at + 2 * reach], (at, len(symbols) - at)) for at in range(len(symbols)))


def _marks(word: str, answer: str) -> list[str]:
    labels, plain = ["="], set(word.split())
    for symbol in answer.split():
        labels[-1:] = [labels[-1], "="] if symbol in plain else [labels[-1] + symbol]
    return labels[:-1]


def _marked(word: str, labels: list[str]) -> str:
    return " ".join(piece for symbol, label in zip(word.split(), labels, strict=True) for piece in (*label[1:], symbol))


if __name__ == "__main__":
    known = (sparse_pca, kernel_pca, nystroem, linear_svc, crfsuite, timbl)
    peers: dict[str, Any] = {peer.__name__: peer for peer in known}
    peers[sys.argv[1]](*sys.argv[2:])
