"""Partition functions, moments, weights and draws of Gibbs laws on a list of energies."""

from __future__ import annotations

import math
from typing import Any, overload

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from pacbound._base import checks, naming
from pacbound._base.arrays import FloatArray, IntArray, Scalar, Seed, as_unrounded
from pacbound._base.dask_arrays import compute, delayed
from pacbound._base.memory import reserve
from pacbound._base.threads import check_workers
from pacbound._core import small_gibbs
from pacbound.kernels._distances.hamming import _read
from pacbound.kernels._gibbs.energies import SHORT_SPECTRUM, Gibbs, Spectrum, checked_log_prior
from pacbound.kernels._gibbs.laws import draw_positions, gibbs_law, gibbs_rows
from pacbound.kernels._gibbs.logsumexp import log_sum_exp

BYTES_PER_DRAW = 16  # a uniform number, and the position that it picks


def _by_name(log_prior: Any, energy: Any) -> Any:
    if log_prior is None:
        return None
    return naming.aligned(log_prior, naming.entry_names(energy), "log_prior")


def _checked_beta(beta: ArrayLike) -> np.ndarray:
    temperatures = checks.as_floats(beta, "beta")
    checks.require(np.isfinite(temperatures), temperatures, "beta", "be finite")
    return temperatures


def _shaped(values: np.ndarray, like: np.ndarray) -> Any:
    return values.reshape(like.shape) if like.ndim else float(values[0])


def _small(energy: Any, beta: Any, moments: bool) -> tuple[float, float, float, float] | None:
    """The whole answer in one compiled call, if this is a short vector at one temperature."""
    if isinstance(beta, float | int):
        values = checks.as_exact_array(energy, "energy")
        if values.ndim == 1 and 0 < len(values) <= SHORT_SPECTRUM:
            values = as_unrounded(values, "energy")
            return small_gibbs(checks.as_floats(values, "energy"), beta, moments)
    return None


def _prior_rows(log_prior: Any, energy: Any, shape: tuple[int, ...], axis: int) -> np.ndarray:
    if np.ndim(log_prior) < 2:
        names = naming.column_names(energy) if axis else naming.row_labels(energy)
        named = naming.aligned(log_prior, None if names is None else list(names), "log_prior")
        return checked_log_prior(named, shape[axis])[None]
    naming.check_rows(energy, "energy", log_prior, "log_prior")
    table = naming.aligned_columns(log_prior, naming.column_names(energy), "log_prior")
    if (prior := checks.as_floats(table, "log_prior")).shape != shape:
        raise ValueError(f"log_prior must be a vector or have the shape {shape}, not {prior.shape}")
    checks.require(prior < np.inf, prior, "log_prior", "not hold NaN or +inf")
    return np.ascontiguousarray(_as_rows(prior, axis))


def _as_rows(x: np.ndarray, axis: int) -> np.ndarray:
    moved = np.moveaxis(x, axis, -1)
    return moved.reshape(math.prod(moved.shape[:-1]), x.shape[axis])


def _along(
    energy: Any, beta: Any, log_prior: Any, axis: int, moments: bool, workers: int | None
) -> list[Any]:
    values, grid = as_unrounded(energy, "energy"), _checked_beta(beta)
    axis = normalize_axis_index(axis, values.ndim)
    prior = None if log_prior is None else _prior_rows(log_prior, energy, values.shape, axis)
    try:
        laws = gibbs_rows(_as_rows(values, axis), prior, grid.ravel(), moments, workers)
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
        grid = _checked_beta(beta)
        return _shaped(dask_log_partition(energy, grid.ravel(), log_prior), grid)
    if log_prior is None and (small := _small(energy, beta, False)):
        return small[0]
    grid = _checked_beta(beta)
    return _shaped(
        Spectrum.of(energy, _by_name(log_prior, energy), workers).log_partition(
            grid.ravel(), workers
        ),
        grid,
    )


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
    grid = _checked_beta(beta)
    law = Spectrum.of(energy, _by_name(log_prior, energy), workers).gibbs(grid.ravel(), workers)
    return Gibbs(*(_shaped(x, grid) for x in (law.log_partition, law.mean, law.variance, law.kl)))


def gibbs_weights(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    out: np.ndarray | None = None,
) -> FloatArray:
    """Compute the probability of each hypothesis under a Gibbs law.

    The probabilities are proportional to the prior times ``exp(-beta * energy)``. Some finite
    energy must have prior mass.

    Parameters
    ----------
    energy : array_like of shape (n_hypotheses,)
        Each hypothesis's energy, such as its empirical risk; ``+inf`` excludes it.
    beta : float
        The inverse temperature. It must be finite, and at least 0 if an energy is infinite.
    log_prior : array_like of shape (n_hypotheses,), optional
        The logarithms of the prior's weights, which need not sum to 1; uniform by default.
    out : ndarray, optional
        Where to write the result: a C-contiguous array of its shape and dtype.

    Returns
    -------
    ndarray of float64, shape (n_hypotheses,)
        The probabilities, which sum to 1.

    Examples
    --------
    >>> from pacbound import kernels
    >>> print(kernels.gibbs_weights([0.1, 0.2, 0.4], 10).round(3))
    [0.705 0.259 0.035]
    """
    beta = checks.check_number(_checked_beta(beta), "beta")
    values = checks.as_floats(as_unrounded(energy, "energy"), "energy")
    checks.check_length(values, "energy", None, "")
    checks.require(values > -np.inf, values, "energy", "not hold NaN or -inf")
    prior = (
        0.0 if log_prior is None else checked_log_prior(_by_name(log_prior, energy), len(values))
    )
    checks.require(beta >= 0 or values.max(initial=0) < np.inf, beta, "beta", "not be negative")
    return gibbs_law(values, beta, prior, out)


@overload
def gibbs_draws(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    size: None = None,
    rng: Seed = None,
) -> int: ...


@overload
def gibbs_draws(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    size: int | tuple[int, ...],
    rng: Seed = None,
) -> IntArray: ...


def gibbs_draws(
    energy: ArrayLike,
    beta: Scalar,
    log_prior: ArrayLike | None = None,
    *,
    size: int | tuple[int, ...] | None = None,
    rng: Seed = None,
) -> int | IntArray:
    """Draw hypotheses at random from a Gibbs law.

    The draws are independent, with the probabilities that `gibbs_weights` gives.

    Parameters
    ----------
    energy : array_like of shape (n_hypotheses,)
        Each hypothesis's energy, such as its empirical risk; ``+inf`` excludes it.
    beta : float
        The inverse temperature. It must be finite, and at least 0 if an energy is infinite.
    log_prior : array_like of shape (n_hypotheses,), optional
        The logarithms of the prior's weights, which need not sum to 1; uniform by default.
    size : int or tuple of int, optional
        The shape of the result; by default, a single draw.
    rng : int or numpy.random.Generator, optional
        A seed or a generator; by default, the draws differ from call to call.

    Returns
    -------
    int or ndarray of int
        Positions in `energy`: one, or an array of shape `size`.

    Examples
    --------
    >>> import numpy as np
    >>> from pacbound import kernels
    >>> draws = kernels.gibbs_draws([0.1, 0.2, 0.4], 10, size=1000, rng=0)
    >>> print(np.bincount(draws))
    [681 283  36]
    """
    weights = gibbs_weights(energy, beta, log_prior)
    if size is not None:
        count = math.prod(np.atleast_1d(size).tolist())
        reserve(BYTES_PER_DRAW * count, f"drawing {count:,} times", "draw fewer in each call")
    draws = draw_positions(weights, np.random.default_rng(rng), size)
    return int(draws) if size is None else draws


def dask_log_partition(energy: Any, beta: np.ndarray, log_prior: Any) -> np.ndarray:
    energy = _read(energy, "energy")
    checks.check_length(energy, "energy", None, "")
    priors = [None] * energy.numblocks[0]
    if log_prior is not None:
        log_prior = _read(log_prior, "log_prior")
        checks.check_length(log_prior, "log_prior", len(energy), "energy")
        priors = list(log_prior.rechunk(energy.chunks).to_delayed())
    total = len(energy)

    def part(block: np.ndarray, prior: np.ndarray | None) -> np.ndarray:
        logs = Spectrum.of(block, prior, 1).log_partition(beta, 1)
        return logs + np.log(len(block) / total) if prior is None and len(block) else logs

    parts = compute(list(map(delayed(part), energy.to_delayed(), priors)))
    return log_sum_exp(np.array(parts), 0, None)
