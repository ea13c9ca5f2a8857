# The hypergeometric tail. Included by _core.pyx.

cdef extern from "hypergeometric.h" nogil:
    double pb_most_test_errors(double, double, double, double, pb_pacer *)


cdef double test_error_bound(double errors, double n, double n_test, double log_level, bint upper,
                             pb_pacer *pacer) noexcept nogil:
    if upper:
        return pb_most_test_errors(errors, n, n_test, log_level, pacer) / n_test
    return (n_test - pb_most_test_errors(n - errors, n, n_test, log_level, pacer)) / n_test


def hypergeometric_bound(double errors, double n, double n_test, double log_level, bint upper):
    cdef pb_pacer pacer = new_pacer()
    cdef double bound
    with nogil:
        bound = test_error_bound(errors, n, n_test, log_level, upper, &pacer)
    checked(PB_INTERRUPTED if pacer.is_stopped else PB_OK)
    return bound


def hypergeometric_bounds(const double[::1] errors, const double[::1] n, const double[::1] n_test,
                          const double[::1] log_level, bint upper, double[::1] out):
    cdef pb_pacer pacer = new_pacer()
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            out[i] = test_error_bound(errors[i], n[i], n_test[i], log_level[i], upper, &pacer)
            if pb_pace(&pacer, 500):
                break
    checked(PB_INTERRUPTED if pacer.is_stopped else PB_OK)
