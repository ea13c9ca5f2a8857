# cython: language_level=3
"""A user's extension. Its typed pointers also pin the signatures that it was built against."""

from libc.stdint cimport int32_t, uint64_t

from pacbound cimport capi


def run():
    cdef double values[2]
    cdef double d[9]
    cdef double product[9]
    cdef uint64_t words[4]
    cdef int32_t counts[4]
    cdef double total, root, log_mean, tail
    cdef int status, differing
    values[:] = [0, -40]
    d[:] = [5, 1, 9, 9, 0, 2, 9, 9, 0]
    words[:] = [0, 255, 3, 0]
    with nogil:
        total, root = capi.logsumexp(values, 2), capi.kl_inverse(0, 1, True)
        log_mean = capi.log_partition(values, NULL, 2, -1)
        tail = capi.binomial_tail(0, 10, 0.05, 0, True)
        differing = capi.hamming(words, words + 2, 2)
        status = capi.hamming_counts(words, 2, words, 2, 2, counts)
        status += capi.min_plus(d, d, 3, 3, 3, product) + capi.floyd_warshall(d, 3)
    return [total, root, differing, status] + list(counts) + [product[0], d[0], d[2], log_mean, tail]


def run_bounds():
    cdef double weights[2]
    cdef double signs[2]
    cdef double counts[2]
    cdef double bound, tail, counted_tail
    weights[:] = [1, -2]
    signs[:] = [1, -1]
    counts[:] = [3, 8]
    with nogil:
        bound = capi.seeger(0, 1, 100, 0.05, True)
        tail = capi.gaffke_tail(weights, NULL, 2)
        counted_tail = capi.gaffke_tail(signs, counts, 2)
    return [bound, tail, counted_tail]
