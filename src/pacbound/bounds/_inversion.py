"""Divergences, and the inversion of tail probabilities."""

from __future__ import annotations

import bisect as sorted_search
import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pacbound import _checks as checks
from pacbound import _core, _names, kernels
from pacbound._formula import SIDES, UNIT, formula
from pacbound._memory import allocate
from pacbound._rounding import (
    BINOMIAL_ROOT,
    SMALLEST_TAIL,
    Numbers,
    bisect,
    log_gamma_error,
    up,
)
from pacbound._terms import (
    log_choose,
)
from pacbound._threads import check_workers, map_tiles, spans

TILE = 1 << 15


@formula(q=UNIT, p=UNIT)
def bernoulli_kl(q: Numbers, p: Numbers) -> Numbers:
    """kl(q, p), the divergence of a coin of bias q from one of bias p."""
    return np.maximum(special.rel_entr(q, p) + special.rel_entr(1 - q, 1 - p), 0)


def kl_divergence(posterior: ArrayLike, prior: ArrayLike | None = None) -> float:
    """KL(posterior, prior) in nats. The prior is uniform by default."""
    rho = checks.as_distribution(posterior, "posterior", None, "")
    if prior is None:
        prior = np.full(len(rho), 1 / len(rho))
    prior = _names.aligned(prior, _names.entry_names(posterior), "prior")
    pi = checks.as_distribution(prior, "prior", len(rho), "entry of posterior")
    return max(float(special.rel_entr(rho, pi).sum()), 0.0)


def kl_inverse(
    q: ArrayLike,
    c: ArrayLike,
    side: str = "upper",
    *,
    out: np.ndarray | None = None,
    workers: int | None = None,
) -> Numbers:
    """The largest (or, with side="lower", smallest) p with kl(q, p) <= c, never inside the root."""
    if side not in SIDES:
        checks.check_choice(side, "side", SIDES)
    upper, workers = side == "upper", check_workers(workers)
    if isinstance(q, float) and isinstance(c, float) and 0 <= q <= 1 and c >= 0 and out is None:
        return _core.kl_inverse_scalar(q, c, upper)
    _names.check_rows(q, "q", c, "c")
    means, limits = checks.as_floats(q, "q"), checks.as_floats(c, "c")
    if limits.ndim and means.shape != limits.shape:
        means, limits = np.broadcast_arrays(means, limits)
    roots = allocate(means.shape, np.float64, out=out)
    if out is not None and np.may_share_memory(out, limits):
        limits = limits.copy()
    flat_q, flat_c, flat_roots = means.ravel(), limits.ravel(), roots.ravel()

    def solve(span: slice) -> bool:
        limit = flat_c[span] if len(flat_c) > 1 else flat_c
        return _core.kl_inverse(flat_q[span], limit, upper, flat_roots[span])

    if 0 < len(flat_q) <= TILE:
        valid = _core.kl_inverse(flat_q, flat_c, upper, flat_roots)
    else:
        valid = all(map_tiles(solve, spans(len(flat_q), TILE), workers))
    if not valid:
        checks.require((means >= 0) & (means <= 1), means, "q", "lie in [0, 1]")
        checks.require(limits >= 0, limits, "c", "be at least 0")
    return roots if roots.ndim or out is not None else float(roots)


def _log_binomial_cdf(k: np.ndarray, n: np.ndarray, p: np.ndarray) -> np.ndarray:
    """At least log P(Binomial(n, p) <= k), for k < n."""
    cdf = special.betaincc(k + 1, n - k, p)
    # This far out the terms fall off geometrically, and that series bounds them closely.
    decay = k * (1 - p) / ((n - k + 1) * p)
    log_term = log_choose(n, k) + special.xlogy(k, p) + special.xlog1py(n - k, -p)
    far = log_term - np.log1p(-decay) + log_gamma_error(n)
    return np.where(cdf > SMALLEST_TAIL, np.log(cdf), far)


def _binomial_upper(k: np.ndarray, n: np.ndarray, log_level: np.ndarray) -> np.ndarray:
    """For vectors with k < n. SciPy's quantile proposes a root, and its distribution checks it.

    capi.pyx has the same steps for compiled callers.
    """
    # SciPy rounds 1 - p to a long double, by up to a quarter of its epsilon, and raises it to n.
    log_level = log_level - 0.35 * float(np.finfo(np.longdouble).eps) * n
    level = np.exp(log_level)
    guess = special.betainccinv(k + 1, n - k, np.maximum(level, SMALLEST_TAIL))
    root = np.minimum(guess * (1 + BINOMIAL_ROOT), 1)
    confirmed = (
        (level > SMALLEST_TAIL)
        & (special.betaincc(k + 1, n - k, root) <= level)
        & (special.betaincc(k + 1, n - k, guess * (1 - 1e-12)) >= level)
    )
    if not confirmed.all():
        k, n, log_level = k[~confirmed], n[~confirmed], log_level[~confirmed]
        chernoff = kl_inverse(k / n, up(-log_level / n))
        found = bisect(lambda p: _log_binomial_cdf(k, n, p) >= log_level, 0 * k, chernoff)
        root[~confirmed] = found
    return np.minimum(root * (1 + BINOMIAL_ROOT), 1)


@formula()
def binomial_tail(
    errors: Numbers, n: Numbers, delta: Numbers, *, side: str = "upper", log_weight: Numbers = 0.0
) -> Numbers:
    """The exact test-set bound: the largest p with P(Binomial(n, p) <= errors) >= delta.

    `log_weight` is the logarithm of the hypothesis's share of delta, such as -log(M), which gives
    the Occam bound for any M. side="lower" gives the matching lower bound.
    """
    checks.require(errors <= n, errors, "errors", "not exceed n")
    counted = errors if side == "upper" else n - errors
    k, n, log_level = np.broadcast_arrays(counted, n, np.log(delta) + log_weight)
    bound = np.ones(k.shape)
    solvable = (k < n) & (log_level > -np.inf)
    bound[solvable] = _binomial_upper(k[solvable], n[solvable], log_level[solvable])
    return bound if side == "upper" else np.maximum(1 - bound - 2.0**-53, 0)


def log_hypergeometric(k: Numbers, marked: Numbers, n: Numbers, n_test: Numbers) -> Numbers:
    """log P(k of the marked points fall among the n labelled ones)."""
    return log_choose(n, k) + log_choose(n_test, marked - k) - log_choose(n + n_test, marked)


def _most_test_errors(errors: int, n: int, n_test: int, log_level: float) -> int:
    # The law is log-concave, with a deviation of at most sqrt(n)/2: terms further than this from
    # the largest one in the sum are far below its rounding error.
    window = 50 + 20 * math.isqrt(min(n, n_test))

    def ruled_out(test_errors: int) -> bool:
        marked = errors + test_errors
        top = min(errors, marked * n // (n + n_test) + window)
        k = np.arange(max(marked - n_test, top - 2 * window, 0), top + 1)
        log_cdf = kernels.logsumexp(log_hypergeometric(k, marked, n, n_test))
        return bool(log_cdf + log_gamma_error(n + n_test) < log_level)

    return sorted_search.bisect_left(range(1, n_test + 1), True, key=ruled_out)


@formula()
def hypergeometric_tail(
    errors: Numbers,
    n: Numbers,
    n_test: Numbers,
    delta: Numbers,
    *,
    side: str = "upper",
    log_weight: Numbers = 0.0,
) -> Numbers:
    """The exact bound on the error rate on n_test points, split at random from n labelled ones.

    `log_weight` is as in `binomial_tail`: -log(H) covers H distinct dichotomies at once.
    """
    checks.require(errors <= n, errors, "errors", "not exceed n")
    counted = errors if side == "upper" else n - errors
    solve = np.vectorize(lambda k, m, u, level: _most_test_errors(int(k), int(m), int(u), level))
    most = solve(counted, n, n_test, np.log(delta) + log_weight)
    return (most if side == "upper" else n_test - most) / n_test
