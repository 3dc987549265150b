"""A gated multilayer perceptron that classifies steps, and so learns conjunctions that no template lists.

Each attribute value, tag and action has an embedding, which is a row of `vectors`. Values and tags are hashed to the
first rows, and the actions follow. AdaGrad keeps one accumulator for each row. The model is

    hidden = relu(sum of the attributes' rows) × (1 + sum of the tags' rows)
    P(action) = softmax, over the step's action set, of hidden · the action's row
"""

from typing import NamedTuple

import numpy as np

from bigkpca.jit import compiled
from bigkpca.kernels.bags import chain
from bigkpca.lexicon.words import text_keys
from bigkpca.models.transducer.actions import INSERT, MAX_ACTIONS, ActionSets, Paths
from bigkpca.models.transducer.encoding import MAX_TAGS, Inputs
from bigkpca.models.transducer.features import ATTRIBUTES
from bigkpca.models.transducer.softmax import softmax

HIDDEN_UNITS = 64
_INITIAL_SCALE = 0.07
_MIN_GRADIENT = 0.002
_INITIAL_ACCUMULATOR, _INITIAL_ACTION_ACCUMULATOR = 0.03, 1.0
_UNUSED = ("in-5", "in+5", "class-5", "class-4", "class-3", "class+4", "class+5")
_USED = [number for number, name in enumerate(ATTRIBUTES) if name not in _UNUSED]
_SALTS = text_keys(ATTRIBUTES)[_USED] | np.uint64(1)


def initial_vectors(sets: ActionSets, hash_bits: int) -> np.ndarray:
    shape = (1 << hash_bits) + INSERT + 2 * sets.n_symbols, HIDDEN_UNITS
    return np.float32(_INITIAL_SCALE) * np.random.default_rng(len(sets.actions)).standard_normal(shape, np.float32)


def attribute_rows(states: np.ndarray, n_hashed: int) -> np.ndarray:
    """Hash the attributes of a walk's states to rows of `vectors`: (n_steps, n_attributes) -> (n_steps, n_used)."""
    return _hashed((states[:, _USED] + _SALTS) * _SALTS, n_hashed)


def _hashed(keys: np.ndarray, n_hashed: int) -> np.ndarray:
    return (keys >> np.uint64(65 - n_hashed.bit_length())).astype(np.uint16, order="C")


class Steps(NamedTuple):
    """The steps of some paths, as examples for the MLP. Attributes, tags and actions are rows of `vectors`."""

    attributes: np.ndarray  # (n_steps, n_used). The first is the same at every step, and serves as a bias.
    spans: np.ndarray  # (n_steps, 4): where each step's `tags` start and stop, and where its `actions` do.
    tags: np.ndarray
    actions: np.ndarray
    targets: np.ndarray  # The action that each step takes.
    weights: np.ndarray
    p_taken: np.ndarray  # The probability of each target at its last visit, or 0 if the action set lacks it.

    @classmethod
    def of(
        cls, attributes: np.ndarray, n_hashed: int, sets: ActionSets, inputs: Inputs, paths: Paths, weights: np.ndarray
    ) -> "Steps":
        """`attributes` comes from `attribute_rows`, and `weights` has an entry for each path."""
        lengths, first, offsets = np.diff(paths.offsets), np.int32(n_hashed), inputs.tags.offsets
        runs, read = np.repeat(3 * inputs.tags.bundles[paths.rows], lengths), sets.numbers(paths.read(inputs.words, -1))
        spans = np.column_stack([offsets[runs + 1], offsets[runs + 2], sets.offsets[read], sets.offsets[read + 1]])
        tags, weights = _hashed(inputs.tags.keys, n_hashed), np.repeat(weights.astype(np.float32), lengths)
        return cls(
            attributes, spans, tags, first + sets.actions, first + paths.actions, weights, np.zeros_like(weights)
        )

    def run_epoch(
        self, vectors: np.ndarray, squares: np.ndarray, order: np.ndarray, rate: float, dropout: float, seed: int
    ) -> None:
        """Visit the steps in `order`: set `p_taken`, and descend the cross-entropy unless the `rate` is 0."""
        rows, layers = np.empty(len(ATTRIBUTES) + MAX_TAGS, np.int64), np.empty((5, HIDDEN_UNITS), np.float32)
        _run_epoch(vectors, squares, self, order, (rate, dropout, seed), (rows, layers, np.empty(MAX_ACTIONS, "f")))

    def probabilities(self, vectors: np.ndarray) -> np.ndarray:
        self.run_epoch(vectors, np.zeros(0, np.float32), np.arange(len(self.p_taken)), 0.0, 0.0, 0)
        return self.p_taken


# The rows of `layers`. The gradient with respect to `_HIDDEN` is gathered in the row `_D_SUM`, and then converted.
_SUM, _GATE, _HIDDEN, _D_SUM, _D_GATE = range(5)


@compiled
def _run_epoch(
    vectors: np.ndarray, squares: np.ndarray, steps: Steps, order: np.ndarray, settings: tuple, buffers: tuple
) -> None:
    attributes, spans, tags, actions, targets, weights, p_taken = steps
    (rate, dropout, seed), (rows, layers, scores) = settings, buffers
    n_units, dropout_scale = layers.shape[1], np.float32(1 / (1 - dropout))
    for step in order:
        # List the rows of the attributes that survive dropout, as the bias always does, and then those of the tags.
        n_rows, noise = 0, chain(np.uint64(seed), np.uint64(step))
        for at in range(attributes.shape[1]):
            noise = chain(noise, np.uint64(at))
            rows[n_rows] = attributes[step, at]
            n_rows += at == 0 or noise >> np.uint64(56) >= dropout * 256
        n_attributes = n_rows
        for at in range(spans[step, 0], spans[step, 1]):
            rows[n_rows] = tags[at]
            n_rows += 1

        # Pass forwards.
        for k in range(n_units):
            layers[_SUM, k], layers[_GATE, k], layers[_D_SUM, k] = 0, 1, 0
        for at in range(n_rows):
            layer, row = np.uint64(_SUM if at < n_attributes else _GATE), np.uint64(rows[at])
            scale = dropout_scale if 0 < at < n_attributes else np.float32(1)
            for k in range(n_units):
                layers[layer, k] += scale * vectors[row, k]
        for k in range(n_units):
            layers[_HIDDEN, k] = layers[_SUM, k] * layers[_GATE, k] if layers[_SUM, k] > 0 else np.float32(0)
        first, size, p_taken[step] = spans[step, 2], spans[step, 3] - spans[step, 2], 0
        for at in range(size):
            row, score = np.uint64(actions[first + at]), np.float32(0)
            for k in range(n_units):
                score += vectors[row, k] * layers[_HIDDEN, k]
            scores[at] = score
        softmax(scores, size)
        for at in range(size):
            p_taken[step] = scores[at] if actions[first + at] == targets[step] else p_taken[step]
        if rate == 0 or not 0 < p_taken[step] < 1 - _MIN_GRADIENT:
            continue

        # Pass backwards, and update first the actions' rows and then those of the attributes and tags.
        hidden_square = sum_square = gate_square = np.float32(0)
        for k in range(n_units):
            hidden_square += layers[_HIDDEN, k] * layers[_HIDDEN, k]
        for at in range(size):
            gradient = scores[at] - np.float32(actions[first + at] == targets[step])
            if gradient > _MIN_GRADIENT or gradient < -_MIN_GRADIENT:
                row, gradient = np.uint64(actions[first + at]), gradient * weights[step]
                squares[row] += gradient * gradient * hidden_square / HIDDEN_UNITS
                length = np.float32(rate * gradient / np.sqrt(squares[row] + _INITIAL_ACTION_ACCUMULATOR))
                for k in range(n_units):
                    layers[_D_SUM, k] += gradient * vectors[row, k]
                    vectors[row, k] -= length * layers[_HIDDEN, k]
        for k in range(n_units):
            gradient = layers[_D_SUM, k] if layers[_SUM, k] > 0 else np.float32(0)
            layers[_D_SUM, k], layers[_D_GATE, k] = gradient * layers[_GATE, k], gradient * layers[_SUM, k]
            sum_square += layers[_D_SUM, k] * layers[_D_SUM, k]
            gate_square += layers[_D_GATE, k] * layers[_D_GATE, k]
        for at in range(n_rows):
            layer, row = np.uint64(_D_SUM if at < n_attributes else _D_GATE), np.uint64(rows[at])
            squares[row] += (sum_square if at < n_attributes else gate_square) / HIDDEN_UNITS
            length = np.float32(rate / np.sqrt(squares[row] + _INITIAL_ACCUMULATOR))
            for k in range(n_units):
                vectors[row, k] -= length * layers[layer, k]
