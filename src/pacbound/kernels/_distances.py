"""Means over the examples, for all pairs of columns of labels or real losses."""

from __future__ import annotations

from typing import Any

import numpy as np

from pacbound._engine import (
    METRICS,
    BitMatrix,
    condensed_pairs,
    distance_filler,
    fill_pair_variance,
    packed_if_sparse,
    small_distances,
)
from pacbound._input import checks, labelling, naming
from pacbound._numerics.arrays import FloatArray, MatrixLike, as_unrounded
from pacbound._system.memory import allocate
from pacbound._system.threads import check_workers
from pacbound.kernels._hamming import is_condensed

BLOCKED = "pass a slice of the columns as b, or use hamming_blocks for 0/1 data"


def _operand(x: Any, name: str, read: Any, workers: int | None) -> Any:
    x = packed_if_sparse(x, name, workers)
    return x if isinstance(x, BitMatrix) else checks.as_columns(read(x, name), name)


def _operands(a: Any, b: Any, read: Any, workers: int | None) -> list[Any]:
    """[a] or [a, b], each a BitMatrix or a matrix."""
    named = {"a": a} if b is None else {"a": a, "b": b}
    operands = [_operand(x, name, read, workers) for name, x in named.items()]
    naming.check_rows(a, "a", b, "b")
    checks.check_same_rows(operands[0].shape[0], operands[-1].shape[0])
    if not operands[0].shape[0]:
        raise ValueError("a has no rows, so there is nothing to average over")
    return operands


def _overlaps(x: Any, out: Any) -> bool:
    return isinstance(x, np.ndarray) and isinstance(out, np.ndarray) and np.may_share_memory(x, out)


def column_distances(
    a: BitMatrix | MatrixLike,
    b: BitMatrix | MatrixLike | None = None,
    metric: str = "disagreement",
    *,
    condensed: bool = False,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> FloatArray:
    """Measure the mean distance between every two columns of labels or numbers.

    Parameters
    ----------
    a : BitMatrix or array_like of shape (n_examples, n_a)
        Labels or numbers, such as each model's predictions or losses. A vector is one column.
    b : BitMatrix or array_like of shape (n_examples, n_b), optional
        Other columns on the same examples; by default, `a` itself.
    metric : {"disagreement", "absolute", "squared"}, default "disagreement"
        ``"disagreement"`` is the share of examples with different labels, which may be of any type
        but not missing. The others are the mean absolute and the mean squared difference of finite
        numbers.
    condensed : bool, default False
        Whether to return only the pairs above the diagonal, as in `hamming_counts`. The square
        matrix is then never held, and `b` must be None.
    out : ndarray, optional
        Where to write the result: a C-contiguous array of its shape and dtype.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    ndarray of float64, shape (n_a, n_b)
        The distance between column j of `a` and column k of `b`. With `condensed`, a vector of
        length ``n_a * (n_a - 1) // 2``.

    Notes
    -----
    Each difference is formed before it is squared or summed, so the distance between two nearly
    equal columns keeps its digits.

    Examples
    --------
    >>> from pacbound import kernels
    >>> labels = [["cat", "cat", "dog"], ["dog", "fox", "fox"]]
    >>> print(kernels.column_distances(labels, condensed=True))
    [0.5 1.  0.5]
    >>> print(kernels.column_distances([0, 1], [[0, 1], [3, 2]], metric="squared"))
    [[2. 1.]]
    """
    checks.check_choice(metric, "metric", METRICS)
    condensed, workers = is_condensed(condensed, b), check_workers(workers)
    if out is None and not condensed:
        small = small_distances(a, a if b is None else b, metric)
        if small is not None:
            return small
    read = labelling.as_labels if metric == "disagreement" else as_unrounded
    operands = _operands(a, b, read, workers)
    operands = [x.copy() if _overlaps(x, out) else x for x in operands]
    shape = operands[0].shape[1], operands[-1].shape[1]
    if condensed:
        fill = distance_filler(operands, metric, workers)
        return condensed_pairs(fill, shape[0], np.float64, BLOCKED, out)
    out = allocate(shape, np.float64, BLOCKED, out)
    if out.size:
        distance_filler(operands, metric, workers)(slice(shape[0]), slice(shape[1]), out)
    return out


def pair_variance(
    a: BitMatrix | MatrixLike,
    b: BitMatrix | MatrixLike | None = None,
    *,
    scale: float,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> FloatArray:
    r"""Compute Catoni's variance term for every pair of columns of losses.

    The term is what a bound on the difference of two risks pays for the spread of the two models'
    differences in loss. It is 0 for equal columns and, for a small `scale`, about ``scale / 2``
    times their mean squared difference.

    Parameters
    ----------
    a : BitMatrix or array_like of shape (n_examples, n_a)
        Each model's finite loss on each example. A vector is one column.
    b : BitMatrix or array_like of shape (n_examples, n_b), optional
        Other columns on the same examples; by default, `a` itself.
    scale : float
        The bound's parameter lambda divided by the number of examples. It must be positive, and
        its product with every absolute difference of two losses on one example must be below 1.
    out : ndarray, optional
        Where to write the result: a C-contiguous array of its shape and dtype.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    ndarray of float64, shape (n_a, n_b)
        The term for column j of `a` less column k of `b`. It is not symmetric in the two.

    Notes
    -----
    With n examples, s for `scale`, and ``x[i] = a[i, j] - b[i, k]``, entry (j, k) is

    .. math:: \frac{1}{n} \sum_i \left( -\frac{\log(1 - s x_i)}{s} - x_i \right).

    References
    ----------
    Catoni (2007), the variance term in the comparison of two models.

    Examples
    --------
    Only the first model errs, on one example of four.

    >>> from pacbound import kernels
    >>> losses = [[1, 0], [0, 0], [0, 0], [0, 0]]
    >>> print(kernels.pair_variance(losses, scale=0.5).round(4))
    [[0.     0.0966]
     [0.0473 0.    ]]
    """
    scale = checks.check_positive(scale, "scale")
    operands = _operands(a, b, as_unrounded, workers)
    out = allocate((operands[0].shape[1], operands[-1].shape[1]), np.float64, BLOCKED, out)
    if out.size:
        fill_pair_variance(operands, scale, out, workers)
    return out
