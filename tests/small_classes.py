"""One small instance of each of the library's classes, with and without a grid."""

import numpy as np

from pacbound import classes

N = 14
X = np.random.default_rng(0).integers(6, size=(N, 2))
Y = (X[:, 0] > 2) ^ (np.arange(N) % 5 == 0)
GRID = [0.5, 1.5, 1.75, 3.5]  # two of these cut alike, so that members repeat a labeling


def _finite(X):
    bits = np.random.default_rng(1).random((N, 40)) < 0.5
    return classes.Finite(X[[0] * 40] * 0 + bits if hasattr(X, "iloc") else bits)


def _first(X):
    return X[0] if hasattr(X, "iloc") else X[:, 0]


MAKERS = {
    "thresholds": lambda X: classes.Thresholds(_first(X)),
    "thresholds on a grid": lambda X: classes.Thresholds(_first(X), grid=GRID),
    "stumps": classes.Stumps,
    "stumps on a grid": lambda X: classes.Stumps(X, grid=GRID),
    "intervals": lambda X: classes.Intervals(_first(X), 2),
    "intervals on a grid": lambda X: classes.Intervals(_first(X), 2, grid=GRID),
    "conjunctions": classes.Conjunctions,
    "conjunctions on a grid": lambda X: classes.Conjunctions(X, grid=GRID),
    "rectangles": classes.Rectangles,
    "rectangles on a grid": lambda X: classes.Rectangles(X, grid=GRID),
    "half-planes": classes.HalfPlanes,
    "trees of depth 1": lambda X: classes.Trees(X, 1, bins=4),
    "trees of depth 2": lambda X: classes.Trees(X, 2, grid=[1.5, 3.5]),
    "trees of depth 3": lambda X: classes.Trees(X, 3, grid=[[2.5], [2.5]]),
    "finite": _finite,
}
