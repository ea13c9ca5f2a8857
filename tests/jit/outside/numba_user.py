"""A user's module. It prints how many of its compiled functions came from the cache."""

import numba
import numpy as np

from pacbound import bounds, jit, kernels


@numba.njit(cache=True)
def floats(a):
    lower = jit.kl_inverse(0.2, 0.1, "lower")
    return jit.logsumexp(a), jit.logsumexp(a[::2, 1] + 1), jit.kl_inverse(0, 0.1), lower


@numba.njit(cache=True, nogil=True)
def matrices(a, words):
    counts = jit.hamming_counts(words, words[::2])
    return jit.min_plus(a.T, a), jit.floyd_warshall(a.T), counts, jit.hamming(words[0], words[1])


rng = np.random.default_rng(0)
a, bits = rng.random((300, 300)), kernels.pack(rng.random((200, 600)) < 0.5)
assert floats(a) == (
    kernels.logsumexp(a),
    kernels.logsumexp(a[::2, 1] + 1),
    bounds.kl_inverse(0, 0.1),
    bounds.kl_inverse(0.2, 0.1, "lower"),
)
counts = kernels.hamming_counts(bits)
expected = kernels.min_plus(a.T, a), kernels.floyd_warshall(a.T), counts[:, ::2], counts[0, 1]
for found, value in zip(matrices(a, bits.words), expected, strict=True):
    np.testing.assert_array_equal(found, value)
for bad in (np.nan, -9):
    a[0, 1] = bad
    product, distances, _, _ = matrices(a, bits.words)
    assert np.isnan(distances).all()
    assert np.isnan(product).all() == np.isnan(bad)
print(sum(len(f.stats.cache_hits) for f in (floats, matrices) if hasattr(f, "stats")))
