"""Partition functions and moments of Gibbs laws, at one temperature or many.

The public functions choose a way by the input. A short vector is one compiled call, and a long one
goes to `Energies`. The vectors along an axis and the blocks of a Dask array have their tiles below.
"""

from __future__ import annotations

import math
from typing import Any, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from pacbound import _core
from pacbound._base import checks, naming
from pacbound._base.arrays import FloatArray, Scalar, as_unrounded
from pacbound._base.dask_arrays import checked_blocks, compute, delayed
from pacbound._base.memory import allocate
from pacbound._base.threads import check_workers, map_tiles, spans
from pacbound.kernels._gibbs.energies import (
    BINNED_ENERGIES,
    FEW_ENERGIES,
    TILE_WORK,
    Energies,
    Gibbs,
    checked_beta,
    checked_log_prior,
    prior_by_name,
)
from pacbound.kernels._gibbs.logsumexp import SHORT_ROW, log_sum_exp
from pacbound.kernels._layout import copy_transposed

LONG_STRIDED_ROW = 1024  # entries; NumPy's copy leaves the cache before it reaches the next row


def _shaped(values: np.ndarray, like: np.ndarray) -> Any:
    return values.reshape(like.shape) if like.ndim else float(values[0])


def _small(energy: Any, beta: Any, moments: bool) -> tuple[float, float, float, float] | None:
    """The whole answer in one compiled call, if this is a short vector at one temperature."""
    if isinstance(beta, float | int):
        values = checks.as_exact_array(energy, "energy")
        if values.ndim == 1 and 0 < len(values) <= FEW_ENERGIES:
            values = as_unrounded(values, "energy")
            return _core.small_gibbs(checks.as_floats(values, "energy"), beta, moments)
    return None


def _prior_rows(log_prior: Any, energy: Any, shape: tuple[int, ...], axis: int) -> np.ndarray:
    if np.ndim(log_prior) < 2:
        names = naming.column_names(energy) if axis else naming.row_labels(energy)
        named = naming.aligned(log_prior, None if names is None else list(names), "log_prior")
        return checked_log_prior(named, shape[axis])[None]
    naming.check_rows(energy, "energy", log_prior, "log_prior")
    table = naming.aligned_columns(log_prior, naming.column_names(energy), "log_prior")
    prior = checks.as_floats(table, "log_prior")
    if prior.shape != shape:
        raise ValueError(f"log_prior must be a vector or have the shape {shape}, not {prior.shape}")
    checks.require(prior < np.inf, prior, "log_prior", "not hold NaN or +inf")
    return np.ascontiguousarray(_as_rows(prior, axis))


def _as_rows(x: np.ndarray, axis: int) -> np.ndarray:
    moved = np.moveaxis(x, axis, -1)
    return moved.reshape(math.prod(moved.shape[:-1]), x.shape[axis])


def _along(
    energy: Any, beta: Any, log_prior: Any, axis: int, moments: bool, workers: int | None
) -> list[Any]:
    values, grid = as_unrounded(energy, "energy"), checked_beta(beta)
    axis = normalize_axis_index(axis, values.ndim)
    prior = None if log_prior is None else _prior_rows(log_prior, energy, values.shape, axis)
    try:
        laws = _laws_of_rows(_as_rows(values, axis), prior, grid.ravel(), moments, workers)
    except ValueError:  # says where it is in the whole array, and not in its row
        checks.require(values > -np.inf, values, "energy", "not hold NaN or -inf")
        raise
    shape = values.shape[:axis] + values.shape[axis + 1 :] + grid.shape
    fields = (np.ascontiguousarray(laws[..., k]).reshape(shape) for k in range(laws.shape[2]))
    return [field if shape else float(field) for field in fields]


@overload
def log_partition(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    axis: None = None,
    workers: int | None = None,
) -> float: ...


@overload
def log_partition(
    energy: ArrayLike,
    beta: ArrayLike,
    log_prior: ArrayLike | None = None,
    *,
    axis: int | None = None,
    workers: int | None = None,
) -> FloatArray: ...


def log_partition(
    energy: ArrayLike,
    beta: ArrayLike,
    log_prior: ArrayLike | None = None,
    *,
    axis: int | None = None,
    workers: int | None = None,
) -> float | FloatArray:
    r"""Compute the logarithm of the prior mean of ``exp(-beta * energy)``, at one beta or many.

    That mean is the partition function: the constant that normalises the Gibbs law, which weighs
    each hypothesis by its prior times ``exp(-beta * energy)``. Pass a whole grid of `beta` in one
    call, which shares the work.

    Parameters
    ----------
    energy : array_like or Dask array of shape (n_hypotheses,), or of any shape with `axis`
        Each hypothesis's energy, such as its empirical risk. An energy of ``+inf`` excludes its
        hypothesis at every `beta`, even 0. NaN and ``-inf`` are refused.
    beta : float or array_like
        The inverse temperatures. They must be finite, and at least 0 if an energy is infinite.
    log_prior : array_like of shape (n_hypotheses,), optional
        The logarithms of the prior's weights, which are used as they are, normalised or not. By
        default each weight is ``1 / n_hypotheses``. With `axis`, it is one vector for all the sums
        or has the shape of `energy`.
    axis : int, optional
        The axis of `energy` along which the hypotheses lie. Each vector along it has its own sum.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    float or ndarray of float64
        One value for each `beta`, in its shape. With `axis`, the other axes of `energy` come
        first. A sum with no terms left gives ``-inf``.

    See Also
    --------
    gibbs : Also the law's mean energy, its variance and its divergence from the prior.

    Notes
    -----
    With E for `energy` and pi for ``exp(log_prior)``, the result is

    .. math:: \log \sum_j \pi_j \exp(-\beta E_j).

    It is accurate to about 1e-12, or to that share of the result or of the exponents where those
    exceed 1 in magnitude.

    Examples
    --------
    >>> from pacbound import kernels
    >>> print(kernels.log_partition([0.1, 0.2, 0.4], [1, 10, 100]).round(4))
    [ -0.2257  -1.7496 -11.0986]
    >>> print(kernels.log_partition([[0.1, 0.2, 0.4], [0.3, 0.3, 0.3]], 10, axis=1).round(4))
    [-1.7496 -3.    ]
    """
    workers = check_workers(workers)
    if axis is not None:
        return _along(energy, beta, log_prior, axis, False, workers)[0]
    if checks.is_dask(energy):
        grid = checked_beta(beta)
        return _shaped(_dask_log_partition(energy, grid.ravel(), log_prior), grid)
    if log_prior is None and (small := _small(energy, beta, False)):
        return small[0]
    grid = checked_beta(beta)
    energies = Energies.of(energy, prior_by_name(log_prior, energy), workers)
    return _shaped(energies.log_partition(grid.ravel(), workers), grid)


@overload
def gibbs(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    axis: None = None,
    workers: int | None = None,
) -> Gibbs[float]: ...


@overload
def gibbs(
    energy: ArrayLike,
    beta: ArrayLike,
    log_prior: ArrayLike | None = None,
    *,
    axis: int | None = None,
    workers: int | None = None,
) -> Gibbs[FloatArray]: ...


def gibbs(
    energy: ArrayLike,
    beta: ArrayLike,
    log_prior: ArrayLike | None = None,
    *,
    axis: int | None = None,
    workers: int | None = None,
) -> Gibbs[float | FloatArray]:
    """Summarise a Gibbs law by its mean energy, its variance and its divergence from the prior.

    The Gibbs law weighs each hypothesis by its prior times ``exp(-beta * energy)``. At a `beta` of
    0 it is the prior, and as `beta` grows it closes in on the least energy.

    Parameters
    ----------
    energy : array_like of shape (n_hypotheses,), or of any shape with `axis`
        Each hypothesis's energy, such as its empirical risk; ``+inf`` excludes it. Some finite
        energy must have prior mass.
    beta : float or array_like
        The inverse temperatures. They must be finite, and at least 0 if an energy is infinite.
    log_prior : array_like of shape (n_hypotheses,), optional
        The logarithms of the prior's weights, as in `log_partition`; uniform by default. They are
        not normalised, so ``.kl`` is a divergence only if the weights sum to 1.
    axis : int, optional
        The axis of `energy` along which the hypotheses lie. Each vector along it has its own law.
    workers : int, optional
        Threads to use; by default, all that the process is allowed.

    Returns
    -------
    Gibbs
        Its ``.log_partition``, ``.mean``, ``.variance`` and ``.kl`` each have the shape of `beta`.
        With `axis`, the other axes of `energy` come first.

    See Also
    --------
    gibbs_weights : The law's probabilities.

    Examples
    --------
    A larger `beta` buys a lower mean risk with a larger divergence, of at most log 3 here.

    >>> from pacbound import kernels
    >>> law = kernels.gibbs([0.1, 0.2, 0.4], [1, 10, 100])
    >>> print(law.mean.round(3), law.kl.round(3))
    [0.218 0.136 0.1  ] [0.007 0.385 1.098]
    """
    workers = check_workers(workers)
    if axis is not None:
        return Gibbs(*_along(energy, beta, log_prior, axis, True, workers))
    if log_prior is None and (small := _small(energy, beta, True)):
        return Gibbs(*small)
    grid = checked_beta(beta)
    energies = Energies.of(energy, prior_by_name(log_prior, energy), workers)
    law = energies.gibbs(grid.ravel(), workers)
    return Gibbs(*(_shaped(x, grid) for x in (law.log_partition, law.mean, law.variance, law.kl)))


def _contiguous(energy: np.ndarray) -> np.ndarray:
    """In float64, with each row in one piece."""
    if energy.shape[1] >= LONG_STRIDED_ROW and energy.strides[0] == energy.itemsize:
        rows = np.empty(energy.shape)
        copy_transposed(energy.T, rows, workers=1)
        return rows
    return np.require(energy, np.float64, ["C", "A"])


def _short_sums(
    energy: np.ndarray, log_prior: np.ndarray | None, beta: np.ndarray, out: np.ndarray
) -> bool:
    """Side by side, a row to a vector lane. Declines unless every exponent is finite."""
    with np.errstate(over="ignore", invalid="ignore"):
        exponents = np.multiply.outer(-beta, energy)
        exponents += -np.log(energy.shape[1]) if log_prior is None else log_prior
        if not np.isfinite(exponents.sum()):
            return False
    out[:, :, 0] = log_sum_exp(exponents, axis=2, workers=1).T
    return True


def _laws_of_rows(
    energy: np.ndarray,
    log_prior: np.ndarray | None,
    beta: np.ndarray,
    moments: bool,
    workers: int | None,
) -> np.ndarray:
    """By row and temperature: the log partition, and with `moments` the other fields of Gibbs.

    `log_prior` has one row, or one for each.
    """
    rows, n = energy.shape
    out = allocate((rows, len(beta), 4 if moments else 1), np.float64)

    def priors(span: slice) -> np.ndarray | None:
        return log_prior if log_prior is None or len(log_prior) == 1 else log_prior[span]

    def alone(row: int) -> None:
        prior = priors(slice(row, row + 1))
        energies = Energies.of(energy[row], None if prior is None else prior[0], workers)
        if moments:
            out[row] = np.transpose(list(vars(energies.gibbs(beta, workers)).values()))
        else:
            out[row, :, 0] = energies.log_partition(beta, workers)

    def together(span: slice) -> None:
        block = _contiguous(energy[span])
        if n < SHORT_ROW and not moments and _short_sums(block, priors(span), beta, out[span]):
            return
        if not _core.gibbs_rows(block, priors(span), beta, out[span]):
            for row in range(rows)[span]:
                alone(row)  # which names the fault

    if not n or n >= BINNED_ENERGIES or not len(beta):
        map_tiles(alone, range(rows), workers)
    else:
        map_tiles(together, spans(rows, TILE_WORK // ((n + 32) * len(beta))), workers)
    return out


def _dask_log_partition(energy: Any, beta: np.ndarray, log_prior: Any) -> np.ndarray:
    energy = checked_blocks(checks.as_dask(energy, "energy"), "energy")
    checks.check_length(energy, "energy", None, "")
    priors = [None] * energy.numblocks[0]
    if log_prior is not None:
        log_prior = checked_blocks(checks.as_dask(log_prior, "log_prior"), "log_prior")
        checks.check_length(log_prior, "log_prior", len(energy), "energy")
        priors = list(log_prior.rechunk(energy.chunks).to_delayed())
    total = len(energy)

    def part(block: np.ndarray, prior: np.ndarray | None) -> np.ndarray:
        logs = Energies.of(block, prior, 1).log_partition(beta, 1)
        if prior is None and len(block):  # the uniform prior is on the whole array, not the block
            return logs + np.log(len(block) / total)
        return logs

    parts = compute(list(map(delayed(part), energy.to_delayed(), priors)))
    return log_sum_exp(np.array(parts), 0, None)
