# cython: language_level=3, cdivision=True
"""The stable compiled entry points; capi.pxd describes them."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_IsValid
from libc.float cimport LDBL_EPSILON
from libc.math cimport INFINITY, NAN, exp, log, log1p

from pacbound cimport _core

from scipy.special import cython_special

from pacbound._numerics import rounding

ctypedef double (*of_one)(double, int) noexcept nogil
ctypedef double (*of_three)(double, double, double, int) noexcept nogil


cdef void *special(str name, int arguments) except NULL:
    """SciPy's function on doubles. A cimport would tie the build to one version of SciPy."""
    signature = f"double ({'double, ' * arguments}int __pyx_skip_dispatch)".encode()
    for exported, capsule in cython_special.__pyx_capi__.items():
        is_named = exported.removeprefix("__pyx_fuse_").lstrip("0123456789_") == name
        if is_named and PyCapsule_IsValid(capsule, signature):
            return PyCapsule_GetPointer(capsule, signature)
    raise ImportError(f"scipy.special.cython_special has no {name} on doubles")


cdef of_one gammaln = <of_one>special("gammaln", 1)
cdef of_three betaincc = <of_three>special("betaincc", 3)
cdef of_three betainccinv = <of_three>special("betainccinv", 3)
cdef double ROOT_ERROR = rounding.BINOMIAL_ROOT, SMALLEST_TAIL = rounding.SMALLEST_TAIL


cdef int64_t hamming(const uint64_t *a, const uint64_t *b, Py_ssize_t words) noexcept nogil:
    return _core.count_differences(a, b, words)


cdef int hamming_counts(const uint64_t *a, Py_ssize_t a_columns, const uint64_t *b,
                        Py_ssize_t b_columns, Py_ssize_t words, int32_t *out) noexcept nogil:
    cdef Py_ssize_t side = 512, top, left, i, j
    if words == 0:
        for i in range(a_columns * b_columns):
            out[i] = 0
        return 0
    for i in range((a_columns + side - 1) // side):
        for j in range((b_columns + side - 1) // side):
            top, left = i * side, j * side
            if not _core.count_tile(a + top * words, min(side, a_columns - top), b + left * words,
                                    min(side, b_columns - left), words,
                                    out + top * b_columns + left, b_columns):
                return -1
    return 0


cdef double logsumexp(const double *x, Py_ssize_t n) noexcept nogil:
    return _core.log_sum(x, n)


cdef int min_plus(const double *a, const double *b, Py_ssize_t rows, Py_ssize_t depth,
                  Py_ssize_t columns, double *out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(rows * columns):
        out[i] = INFINITY
    return 0 if _core.lower_by_product(out, a, b, rows, columns, depth) else -1


cdef int floyd_warshall(double *d, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        d[i * n + i] = min(d[i * n + i], 0.0)
    cdef int status = _core.close_matrix(d, n)
    for i in range(n):
        d[i * n + i] = 0
    return status


cdef double kl_inverse(double q, double c, int upper) noexcept nogil:
    return _core.kl_root(q, c, upper) if 0 <= q <= 1 and c >= 0 else NAN


cdef double log_partition(const double *energy, const double *log_prior, Py_ssize_t n,
                          double beta) noexcept nogil:
    return _core.log_mean(energy, log_prior, n, beta)


# These two are the steps of bounds/_inversion.py, for one number; the reasons are given there.

cdef double log_binomial_cdf(double k, double n, double p) noexcept nogil:
    cdef double cdf = betaincc(k + 1, n - k, p, 0)
    if cdf > SMALLEST_TAIL:
        return log(cdf)
    cdef double log_choose = gammaln(n + 1, 0) - gammaln(k + 1, 0) - gammaln(n - k + 1, 0)
    cdef double decay = k * (1 - p) / ((n - k + 1) * p), error = 1e-13 + 4e-15 * gammaln(n + 2, 0)
    return log_choose + k * log(p) + (n - k) * log1p(-p) - log1p(-decay) + error


cdef double binomial_upper(double k, double n, double log_level) noexcept nogil:
    log_level -= 0.35 * LDBL_EPSILON * n
    cdef double level = exp(log_level), inside = 0, middle
    cdef double guess = betainccinv(k + 1, n - k, max(level, SMALLEST_TAIL), 0)
    cdef double root = min(guess * (1 + ROOT_ERROR), 1.0)
    if not (level > SMALLEST_TAIL and betaincc(k + 1, n - k, root, 0) <= level
            and betaincc(k + 1, n - k, guess * (1 - 1e-12), 0) >= level):
        root = _core.kl_root(k / n, -log_level / n * (1 + 2.0**-48), True)
        for _ in range(64):
            middle = (inside + root) / 2
            if log_binomial_cdf(k, n, middle) >= log_level:
                inside = middle
            else:
                root = middle
    return min(root * (1 + ROOT_ERROR), 1.0)


cdef double binomial_tail(int64_t errors, int64_t n, double delta, double log_weight,
                          int upper) noexcept nogil:
    if not (0 <= errors <= n and n >= 1 and 0 < delta < 1 and log_weight <= 0):
        return NAN
    cdef int64_t k = errors if upper else n - errors
    cdef double bound = 1
    if k < n and log_weight > -INFINITY:
        bound = binomial_upper(k, n, log(delta) + log_weight)
    return bound if upper else max(1 - bound - 2.0**-53, 0.0)
