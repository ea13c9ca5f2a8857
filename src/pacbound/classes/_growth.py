"""Shattering and the growth function.

A class may know its growth function (`_growth`) or a ceiling on it (`_growth_ceiling`). Otherwise
its predictions are listed and searched.
"""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pacbound import kernels
from pacbound._engine import distinct_columns
from pacbound._input import checks

MOST_SUBSETS = 200_000
MOST_WORK, STEP_WORK = 1 << 35, 1 << 17  # in pairs of words; a step's overhead is worth the latter
FEW_POINTS = 6  # asking `argmin` for each of their labelings is cheaper than listing the class


def binomials(n: int, top: int) -> Iterator[int]:
    """C(n, 0) to C(n, top), each from the one before."""
    return itertools.accumulate(
        range(min(top, n)), lambda ways, size: ways * (n - size) // (size + 1), initial=1
    )


def sauer_bound(n: int, dimension: int) -> int:
    r"""Give the most labelings of n points that a class of a given VC dimension can have.

    Parameters
    ----------
    n : int
        The number of points.
    dimension : int
        The VC dimension: the size of the largest set to which the class gives every labeling.

    Returns
    -------
    int
        The ceiling on `growth_function`, as an exact integer.

    Notes
    -----
    With d for `dimension`, the bound is

    .. math::

        \sum_{k=0}^{d} \binom{n}{k}

    References
    ----------
    Sauer (1972); Vapnik and Chervonenkis (1971), the bound on the growth function.

    Examples
    --------
    One interval has the VC dimension 2, and reaches the bound.

    >>> import pacbound as pb
    >>> pb.classes.sauer_bound(10, 2), pb.classes.Intervals(range(10)).n_dichotomies
    (56, 56)
    """
    n, dimension = checks.check_count(n, "n", 0), checks.check_count(dimension, "dimension", 0)
    return sum(binomials(n, dimension))


def _check_is_class(cls: Any) -> None:
    if not hasattr(cls, "n_points"):
        raise TypeError(
            f"cls must be a hypothesis class, not {type(cls).__name__}; classes.Finite makes one "
            "from a matrix of predictions"
        )


def _dichotomies(cls: Any) -> kernels.BitMatrix:
    if not hasattr(cls, "predictions"):
        raise TypeError(f"cls must list its members with predictions(), which {cls!r} does not")
    bits = kernels.pack(cls.predictions())
    return bits[:, distinct_columns(bits)]


def _ceiling(cls: Any, size: int) -> int:
    known = getattr(cls, "_growth", None) or getattr(cls, "_growth_ceiling", None)
    return 2**size if known is None else min(known(size), 2**size)


def _labelings(bits: kernels.BitMatrix, points: ArrayLike) -> int:
    restricted = bits[points, :]
    return len(distinct_columns(restricted)) if restricted.shape[0] else 1


def _gives(cls: Any, points: np.ndarray, labeling: tuple[bool, ...]) -> bool:
    cost = np.zeros(cls.n_points)
    cost[points] = np.where(labeling, -1, 1)
    return np.array_equal(np.asarray(cls.argmin(cost).labels)[points], labeling)


def shatters(cls: Any, points: ArrayLike | None = None) -> bool:
    """Say whether a class gives every possible labeling to a set of its points.

    Parameters
    ----------
    cls : HypothesisClass
        Any class that lists its members with ``predictions()``. For at most six points,
        ``argmin`` is enough.
    points : array_like of int or bool, optional
        The set, as positions or a mask; by default, all the class's points.

    Returns
    -------
    bool
        Whether all ``2**m`` labelings of the m points occur.

    Raises
    ------
    pacbound.kernels.TooLargeError
        If the answer needs the members listed, and they are too many.

    References
    ----------
    Vapnik and Chervonenkis (1971), shattering.

    Examples
    --------
    One interval cannot hold the outer two of three points without the middle one.

    >>> import pacbound as pb
    >>> cls = pb.classes.Intervals([1.0, 2.0, 3.0])
    >>> pb.classes.shatters(cls, [0, 2]), pb.classes.shatters(cls)
    (True, False)
    """
    _check_is_class(cls)
    if points is None and getattr(cls, "n_dichotomies", None):
        return bool(cls.n_dichotomies == 2**cls.n_points)
    chosen = checks.as_indices(
        np.arange(cls.n_points) if points is None else points, "points", cls.n_points
    )
    if _ceiling(cls, len(chosen)) < 2 ** len(chosen):
        return False
    if len(chosen) <= FEW_POINTS and hasattr(cls, "argmin"):
        labelings = itertools.product((False, True), repeat=len(chosen))
        return all(_gives(cls, chosen, labeling) for labeling in labelings)
    return _labelings(_dichotomies(cls), chosen) == 2 ** len(chosen)


def _too_many(size: int, n: int) -> kernels.TooLargeError:
    return kernels.TooLargeError(
        f"there are {math.comb(n, size):,} sets of {size} among {n} points, too many to go "
        "through; build the class on fewer points"
    )


def growth_function(cls: Any, n: int) -> int:
    """Count the most labelings that a class gives to any n of its points.

    The count is exact for the class's own points, and so a lower bound on the growth function over
    all possible points. It is immediate for `Thresholds` and `Intervals`. For other classes it
    comes from a search of the subsets of n points.

    Parameters
    ----------
    cls : HypothesisClass
        Any class that lists its members with ``predictions()``.
    n : int
        The size of the subsets, from 0 to ``cls.n_points``.

    Returns
    -------
    int
        The greatest number of distinct labelings of one subset.

    Raises
    ------
    pacbound.kernels.TooLargeError
        If the members are too many to list; or if there are over 200,000 subsets, and none of the
        first thousand reaches a known ceiling on the count.

    See Also
    --------
    sauer_bound : An upper bound that holds for all possible points.

    References
    ----------
    Vapnik and Chervonenkis (1971), the growth function.

    Examples
    --------
    >>> import pacbound as pb
    >>> cls = pb.classes.Intervals(range(10))
    >>> [pb.classes.growth_function(cls, n) for n in range(1, 6)]
    [2, 4, 7, 11, 16]
    """
    _check_is_class(cls)
    checks.require(checks.check_count(n, "n", 0) <= cls.n_points, n, "n", "not exceed n_points")
    if hasattr(cls, "_growth"):
        return cls._growth(int(n))
    if n == cls.n_points and getattr(cls, "n_dichotomies", None):
        return int(cls.n_dichotomies)
    bits, most = _dichotomies(cls), 0
    ceiling = min(_ceiling(cls, int(n)), bits.shape[1])
    for tried, points in enumerate(itertools.combinations(range(cls.n_points), n)):
        if (most := max(most, _labelings(bits, points))) == ceiling:
            break
        if tried == 1000 and math.comb(cls.n_points, n) > MOST_SUBSETS:
            raise _too_many(n, cls.n_points)
    return most


def _shatters_some(ones: kernels.BitMatrix, size: int) -> bool:
    """Depth first; `ones` is (members, points). A set's labelings cut the members into cells.

    A further point must cut every cell into halves large enough for the points still to come.
    """
    work = 0

    def extends(cells: kernels.BitMatrix, points: np.ndarray, left: int) -> bool:
        nonlocal work
        work += STEP_WORK + cells.words.size * len(points)
        if work > MOST_WORK:
            raise _too_many(size, ones.shape[1])
        inside = kernels.joint_counts(cells, ones[:, points])
        smallest = np.minimum(inside, cells.column_counts()[:, None] - inside).min(axis=0)
        evenest = np.argsort(-smallest, kind="stable")
        points = points[evenest[smallest[evenest] >= 1 << (left - 1)]]
        if left == 1:
            return len(points) > 0
        for at in range(len(points) - left + 1):
            cut = ones[:, points[at]]
            halves = kernels.BitMatrix.from_chunks([cells & cut, cells & ~cut], axis=1)
            if extends(halves, points[at + 1 :], left - 1):
                return True
        return False

    return extends(kernels.pack(np.ones((ones.shape[0], 1), bool)), distinct_columns(ones), size)


def vc_dimension(cls: Any) -> int:
    """Find the size of the largest set of its own points to which a class gives every labeling.

    This is a lower bound on the VC dimension over all possible points. It is immediate for
    `Thresholds` and `Intervals`. For other classes it comes from a search of the subsets.

    Parameters
    ----------
    cls : HypothesisClass
        Any class that lists its members with ``predictions()``.

    Returns
    -------
    int
        The size of the largest such set.

    Raises
    ------
    pacbound.kernels.TooLargeError
        If the members are too many to list, or the subsets too many to search.

    References
    ----------
    Vapnik and Chervonenkis (1971), the VC dimension.

    Examples
    --------
    Half-planes shatter three points, unless they are on a line.

    >>> import pacbound as pb
    >>> pb.classes.vc_dimension(pb.classes.HalfPlanes([[0, 0], [0, 1], [1, 0], [1, 1]]))
    3
    >>> pb.classes.vc_dimension(pb.classes.HalfPlanes([[0, 0], [1, 1], [2, 2], [3, 3]]))
    2
    """
    _check_is_class(cls)
    if hasattr(cls, "_growth"):
        sizes = range(1, cls.n_points + 1)
        return bisect.bisect_left(sizes, True, key=lambda size: cls._growth(size) < 2**size)
    ones, size = kernels.pack(_dichotomies(cls).unpack().T), 0
    while _ceiling(cls, size + 1) == 2 ** (size + 1) and _shatters_some(ones, size + 1):
        size += 1
    return size
