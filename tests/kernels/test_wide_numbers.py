"""Numbers at the edges of float64: those it cannot hold, and those a thread may flush to zero."""

import contextlib
import ctypes
import math
import platform
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from pacbound import bounds, kernels

ODD = 2**53 + 1
HAS_LONG_DOUBLE = np.finfo(np.longdouble).nmant > 52
needs_long_double = pytest.mark.skipif(not HAS_LONG_DOUBLE, reason="a long double is a double here")

CONTAINERS = {
    "int64": lambda x: np.array([[0, x], [2**62, 0]]),
    "list with inf": lambda x: [[0, x], [np.inf, 0]],
    "NumPy's integer in a list": lambda x: [[0, np.int64(x)], [np.inf, 0]],
    "objects": lambda x: np.array([[0, x], [2**70, 0]], object),
    "table": lambda x: pd.DataFrame({"a": [0, np.inf], "b": [x, 0]}, index=["a", "b"]),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("length", [ODD, ODD + 2, -ODD - 2, 2**60, 2**63 - 1])
def test_an_edge_becomes_the_least_float_that_is_not_below_it(container, length):
    b = CONTAINERS[container](length)
    for d in (kernels.floyd_warshall(b), kernels.shortest_paths(b).distances):
        assert math.nextafter(d[0, 1], -math.inf) < length <= float(d[0, 1])
    assert kernels.min_plus(b, [[np.inf], [0]])[0, 0] == d[0, 1]


def test_so_does_a_sparse_edge_a_fraction_or_one_in_a_column_that_is_moved():
    assert kernels.floyd_warshall(CONTAINERS["table"](ODD)[["b", "a"]])[0, 1] == ODD + 1
    assert kernels.floyd_warshall(sparse.csr_array([[0, ODD], [0, 0]]))[0, 1] == ODD + 1
    assert kernels.min_plus([[Fraction(1, 3)]], [[0]])[0, 0] == math.nextafter(1 / 3, 1)
    with pytest.raises(ValueError, match="range of float64"):
        kernels.min_plus([[10**400]], [[0]])


@needs_long_double
def test_long_doubles_are_rounded_up_or_kept():
    one, huge = np.longdouble(1), np.longdouble("1e400")
    assert kernels.min_plus([[one + 2.0**-60]], [[0]])[0, 0] == 1 + 2.0**-52
    assert kernels.gaffke_tail(np.array([1 / huge, -one])) > 0
    assert kernels.logsumexp([0, 0], b=[1 / huge] * 2) == pytest.approx(np.log(2 / huge))
    with pytest.raises(ValueError, match="range of float64"):
        kernels.min_plus([[huge]], [[0]])


CANCELLING = {
    "distances": lambda x: kernels.column_distances([x], metric="absolute"),
    "variance": lambda x: kernels.pair_variance([x], scale=0.1),
    "log_partition": lambda x: kernels.log_partition(x, 1.0),
    "on a grid": lambda x: kernels.log_partition(x, [1.0, 2.0]),
    "along an axis": lambda x: kernels.log_partition([x], 1.0, axis=1),
    "gibbs": lambda x: kernels.gibbs(x, 1.0).variance,
    "weights": lambda x: kernels.gibbs_weights(x, 1.0),
    "matvec": lambda x: kernels.pack(np.eye(2)) @ x,
    "rmatvec": lambda x: kernels.pack(np.eye(2)).rmatvec(x),
}
UNHELD = [np.array([ODD, ODD - 1]), [ODD, 2.0**53]]
if HAS_LONG_DOUBLE:
    UNHELD.append(np.array([ODD, ODD - 1], np.longdouble))


@pytest.mark.parametrize("name", CANCELLING)
@pytest.mark.parametrize("x", UNHELD, ids=lambda x: str(getattr(x, "dtype", "list")))
def test_where_terms_cancel_rounding_is_refused_and_an_offset_helps(name, x):
    with pytest.raises(ValueError, match="subtract an offset"):
        CANCELLING[name](x)
    shifted = [value - 2**53 for value in x]
    np.testing.assert_array_equal(CANCELLING[name](shifted), CANCELLING[name]([1.0, 0.0]))


def test_a_transform_keeps_a_loss_whose_product_underflows():
    for transform in (bounds.phi, bounds.phi_inverse, bounds.heavy_tail_transform):
        assert transform(1e-300, 1e-30) == 1e-30


@contextlib.contextmanager
def flushing():
    """Sets this thread's FTZ and DAZ bits, which are in the last word of glibc's fenv_t."""
    if platform.machine() != "x86_64" or platform.libc_ver()[0] != "glibc":
        pytest.skip("needs glibc on x86-64")
    libm, saved = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
    libm.fegetenv(saved)
    libm.fesetenv((ctypes.c_uint32 * 8)(*saved[:7], saved[7] | 0x8040))
    try:
        yield
        assert np.float64(3e-308) / 2 == 0, "the caller's mode must come back"
    finally:
        libm.fesetenv(saved)


@pytest.mark.parametrize("nodes", [3, 50, 400])
def test_flushing_changes_no_shortest_path(backend, rng, nodes):
    b = rng.random((nodes, nodes)) * 1e-310
    expected = kernels.floyd_warshall(b), kernels.min_plus(b, b)
    with flushing():
        found = kernels.floyd_warshall(b), kernels.min_plus(b, b)
    np.testing.assert_array_equal(found, expected)


def test_flushing_changes_no_tail(backend):
    tiny = np.array([1e-300, 1e-200, 1e-20, 0.3])

    def tails():
        return [
            kernels.gaffke_tail([1e-310, -1e-300]),
            kernels.gaffke_tail([3e-308, 1e-307, -2e-307, -4e-308]),
            bounds.kl_inverse(tiny[:, None], tiny),
            bounds.kl_inverse(tiny[:, None], tiny, "lower"),
            bounds.binomial_tail(
                [0, 1, 900], [[1000], [1e308]], 0.999, log_weight=[[[0]], [[-800]]]
            ),
            bounds.hypergeometric_tail([0, 1, 900], 1000, 5000, 1e-300, log_weight=-100),
            bounds.seeger(tiny, 1.0, 1e300, 0.05),
            bounds.phi(tiny[:, None], tiny),
        ]

    expected = tails()
    with flushing():
        found = tails()
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, 1e-14)
