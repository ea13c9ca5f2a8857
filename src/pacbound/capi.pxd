# The kernels for Cython callers: `from pacbound cimport capi`. None of them needs the GIL.
#
# They are serial, run on the back end that pacbound.kernels.backend() names, and trust the sizes that
# they are given. Bad numbers give NaN.
# Matrices are contiguous and row-major. Packed columns are laid out as in BitMatrix.words.

from libc.stdint cimport int32_t, int64_t, uint64_t

# The number of bits in which two packed columns differ.
cdef int64_t hamming(const uint64_t *a, const uint64_t *b, Py_ssize_t words) noexcept nogil

# All pairs, into out[a_columns, b_columns]; words < 2**25. Returns 0, or -1 if memory ran out.
cdef int hamming_counts(const uint64_t *a, Py_ssize_t a_columns, const uint64_t *b,
                        Py_ssize_t b_columns, Py_ssize_t words, int32_t *out) noexcept nogil

# -inf if n is 0; NaN if an entry is.
cdef double logsumexp(const double *x, Py_ssize_t n) noexcept nogil

# out[i, j] = min over k of a[i, k] + b[k, j], rounded up. Returns 0, or -1 if memory ran out.
# All of out is NaN if an edge is NaN or -inf.
cdef int min_plus(const double *a, const double *b, Py_ssize_t rows, Py_ssize_t depth,
                  Py_ssize_t columns, double *out) noexcept nogil

# Shortest paths in place, rounded up. Returns 0; 1 for a negative cycle, however slight; or -1 if
# memory ran out. All of d is NaN if an edge is NaN or -inf.
cdef int floyd_warshall(double *d, Py_ssize_t n) noexcept nogil

# The largest (upper != 0) or smallest p with kl(q, p) <= c; NaN unless 0 <= q <= 1 and c >= 0.
cdef double kl_inverse(double q, double c, int upper) noexcept nogil

# log sum_j prior_j exp(-beta energy_j), as in pacbound.kernels; log_prior may be NULL for the uniform
# prior. NaN where that function would refuse its input.
cdef double log_partition(const double *energy, const double *log_prior, Py_ssize_t n,
                          double beta) noexcept nogil

# The exact upper (upper != 0) or lower bound on a risk, as in pacbound.bounds, where log_weight is 0
# for one hypothesis. NaN unless 0 <= errors <= n, 1 <= n, 0 < delta < 1 and log_weight <= 0.
cdef double binomial_tail(int64_t errors, int64_t n, double delta, double log_weight,
                          int upper) noexcept nogil

# Seeger's upper (upper != 0) or lower bound on a posterior's risk, as in pacbound.bounds. NaN unless
# 0 <= risk <= 1, 0 <= kl, 1 <= n and 0 < delta < 1.
cdef double seeger(double risk, double kl, int64_t n, double delta, int upper) noexcept nogil

# P(sum_i a_i E_i >= 0) for unit exponentials, rounded up, as in pacbound.kernels; counts may be NULL
# for ones. NaN where that function would refuse its input, or if memory ran out.
cdef double gaffke_tail(const double *a, const double *counts, Py_ssize_t n) noexcept nogil
