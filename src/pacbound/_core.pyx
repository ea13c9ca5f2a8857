# cython: language_level=3, boundscheck=False, wraparound=False, cdivision=True
# cython: freethreading_compatible=True
"""Thin bindings of the C kernels. They release the GIL and trust the shapes they are given.

Two-dimensional arguments may be slices, as long as their last axis is contiguous.
"""

import os

from cpython.buffer cimport PyBUF_C_CONTIGUOUS, PyBuffer_Release, PyObject_GetBuffer
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN, sqrt
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset
from libc.stdint cimport int8_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from pacbound._system.threads import stop_if_abandoned

cdef extern from "pacbound.h" nogil:
    enum:
        PB_OK, PB_NO_MEMORY, PB_INTERRUPTED
        PB_BELOW, PB_TOO_CLOSE
        PB_PAIR_PADDING, PB_PIVOT_BLOCK, PB_PANEL_PADDING, PB_BIN_MOMENTS, PB_BATCH
        PB_COSTS, PB_BYTE_COSTS, PB_LARGEST_SOFT_COST
    ctypedef struct pb_pacer:
        int (*should_stop)() except -1 nogil
        ptrdiff_t work
        double asked_at
        int is_stopped
    ctypedef enum pb_pair_term:
        PB_ABSOLUTE, PB_SQUARED, PB_UNEQUAL, PB_VARIANCE_SERIES, PB_LOG_LINEAR, PB_LOG_QUADRATIC
    ctypedef struct pb_sum:
        double max, rest, mean, spread
    ctypedef struct pb_bits:
        const uint64_t *words
        ptrdiff_t columns, stride
    ctypedef struct pb_reals:
        const double *values
        ptrdiff_t columns, row_stride, column_stride
    ctypedef struct pb_batches:
        double *values
        ptrdiff_t count, stride
    ctypedef struct pb_points:
        const double *values
        const double *counts
        const double *sizes
        ptrdiff_t n
        double top
    ctypedef struct pb_lists:
        const int32_t *wrong
        const int32_t *right
        ptrdiff_t n_wrong, n_right, size
    ctypedef struct pb_cuts:
        ptrdiff_t cuts, labels, chunks
        const int32_t *firsts
        const int32_t *entries
        const int64_t *rows
        const int32_t *points
        const int64_t *lists
        const double *cost
        const uint16_t *sets
    ctypedef struct pb_range:
        double low, high
    ctypedef enum pb_number:
        PB_FLOAT32, PB_FLOAT64, PB_INT64, PB_UINT64
    ctypedef struct pb_features:
        const void *values
        pb_number type
        ptrdiff_t n
    ctypedef struct pb_cut_costs:
        pb_range possible, reached
    ctypedef struct pb_cells:
        const double *cost
        const uint8_t *occupied
        ptrdiff_t rows, columns
    ctypedef enum pb_rectangle_query:
        PB_COUNT, PB_BEST, PB_LOG_SUM, PB_CHANCES
    ctypedef struct pb_binning:
        double low, farthest, offset
        int bits
    ctypedef struct pb_triangles:
        const double *d
        const double *potential
        ptrdiff_t n, stride
        double scale
        uint8_t *rows
        uint8_t *columns
    ctypedef struct pb_comparisons:
        const double *risks
        const double *prices
        const double *alpha
        const double *by_square
        const double *by_gap
        ptrdiff_t candidates, steps
        double examples, log_level, gap_error
        int is_binary
    ctypedef struct pb_stumps:
        const uint32_t *order
        const uint32_t *cuts
        ptrdiff_t n, count
        int directions
    ctypedef struct pb_turns:
        void *order
        void *ends
        int64_t *counts
        ptrdiff_t count
        int is_wide
    ctypedef struct pb_cell_list:
        const int64_t *starts
        const int32_t *columns
        ptrdiff_t rows, width
    ctypedef struct pb_gate:
        double after, before
    ctypedef struct pb_bundle:
        double *values
        double largest
        int soft
    ctypedef struct pb_backend:
        const char *name
        int (*pack_bytes)(const uint8_t *, ptrdiff_t, ptrdiff_t, ptrdiff_t, uint64_t *,
                          ptrdiff_t) nogil
        int64_t (*count_ones)(const uint64_t *, ptrdiff_t) nogil
        int64_t (*count_differences)(const uint64_t *, const uint64_t *, ptrdiff_t) nogil
        void (*count_rows)(pb_bits, const int64_t *, ptrdiff_t, ptrdiff_t, int32_t *) nogil
        int (*batch_dots)(pb_bits, ptrdiff_t, int, pb_batches, pb_batches) nogil
        void (*sum_exp)(const double *, ptrdiff_t, pb_sum *) nogil
        void (*sum_exp_float)(const float *, ptrdiff_t, pb_sum *) nogil
        void (*logsumexp_lanes)(const void *, int, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t,
                                double *) nogil
        void (*gibbs_sums)(const double *, const double *, ptrdiff_t, const double *,
                           const double *, ptrdiff_t, int, pb_sum *) nogil
        double (*linear_log_sum)(const int32_t *, const double *, const double *, const double *,
                                 ptrdiff_t, const double *) nogil
        void (*pair_sums)(pb_pair_term, double, const double *, ptrdiff_t, const double *,
                          ptrdiff_t, ptrdiff_t, double *, ptrdiff_t) nogil
        int (*add_distances)(pb_pair_term, pb_reals, pb_reals, ptrdiff_t, int, double *,
                             ptrdiff_t) nogil
        void (*kl_inverse)(const double *, const double *, ptrdiff_t, int, double *) nogil
        int (*stump_costs)(const pb_cuts *, int, pb_pacer *, double *) nogil
        int (*stump_marginals)(const pb_cuts *, const double *, pb_pacer *, double *) nogil
        pb_range (*range)(const double *, ptrdiff_t) nogil
        void (*bin_moments)(const double *, const double *, ptrdiff_t, pb_binning, double *) nogil
        double (*binned_log_sum)(const double *, ptrdiff_t, double, double) nogil
        pb_range (*reduced_range)(pb_triangles, ptrdiff_t, ptrdiff_t) nogil
        void (*reduce_to_bytes)(pb_triangles, ptrdiff_t, ptrdiff_t) nogil
        int (*rows_are_closed)(pb_triangles, ptrdiff_t, ptrdiff_t) nogil
        ptrdiff_t (*count_tight)(pb_triangles, ptrdiff_t, ptrdiff_t, double, ptrdiff_t) nogil
        void (*comparison_row)(const pb_comparisons *, ptrdiff_t, const double *, double *) nogil
        int (*cut_costs)(pb_features, ptrdiff_t, const double *, pb_pacer *, pb_cut_costs *) nogil
        int (*rectangles)(pb_cells, pb_rectangle_query, ptrdiff_t, ptrdiff_t, double, pb_pacer *,
                          void *) nogil
        double (*fill_bundle)(const double *, ptrdiff_t, ptrdiff_t, ptrdiff_t, const int64_t *, double *,
                            ptrdiff_t) nogil
        int (*fill_bytes)(const double *, int, ptrdiff_t, ptrdiff_t, ptrdiff_t, int8_t *) nogil
        void (*weigh_bundle)(double *, ptrdiff_t) nogil
        void (*bundle_stumps)(pb_bundle, pb_stumps, pb_gate *, double *) nogil
        void (*byte_stumps)(const int8_t *, int, pb_stumps, uint8_t *, double *) nogil
        int (*bundle_intervals)(pb_bundle, ptrdiff_t, ptrdiff_t, pb_pacer *, double *) nogil
        int (*bundle_rectangles)(pb_bundle, pb_cell_list, pb_pacer *, double *) nogil
        int (*bundle_half_planes)(pb_bundle, pb_turns, pb_pacer *, double *) nogil

    const pb_backend *pb_active
    const pb_sum pb_empty_sum
    const pb_backend *pb_supported(int)
    int pb_hamming(pb_bits, pb_bits, ptrdiff_t, int, int32_t *, ptrdiff_t)
    void pb_mirror(const int32_t *, int32_t *, ptrdiff_t, ptrdiff_t, ptrdiff_t)
    int pb_column_dots(pb_bits, ptrdiff_t, const double *, double *)
    int pb_row_dots(pb_bits, ptrdiff_t, const double *, double *)
    int pb_take_rows(pb_bits, ptrdiff_t, const int64_t *, ptrdiff_t, uint64_t *)
    void pb_walk_sums(pb_bits, pb_bits, ptrdiff_t, const double *, int64_t *, double *)
    void pb_keep_nearest(const int32_t *, ptrdiff_t, int64_t, int64_t, int64_t *, ptrdiff_t)
    void pb_thin(const int32_t *, ptrdiff_t, int64_t, uint8_t *)
    int pb_gibbs(const double *, const double *, ptrdiff_t, const double *, ptrdiff_t, int, double *)
    ptrdiff_t pb_gibbs_quantile(const double *, const double *, ptrdiff_t, double, double, double)
    void pb_merge_sums(pb_sum *, const pb_sum *)
    double pb_log_of_sum(const pb_sum *)
    double pb_binomial_upper(double, double, double)
    int pb_screen_pair(const double *, const double *, ptrdiff_t, double, double, double)
    int pb_pace(pb_pacer *, ptrdiff_t)
    void *pb_allocate(size_t)
    void pb_release(void *)
    void pb_pack_panel(const double *, ptrdiff_t, ptrdiff_t, ptrdiff_t, double *)
    int pb_min_plus(double *, const double *, const double *, ptrdiff_t, ptrdiff_t, ptrdiff_t)
    int pb_relax_rows(double *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t,
                      const double *)
    int pb_close(double *, ptrdiff_t, ptrdiff_t)
    int pb_gaffke(pb_points, const double *, pb_pacer *, double *)
    void pb_shuffle(int32_t *, ptrdiff_t, ptrdiff_t, uint64_t)
    int64_t pb_lower_lead(pb_bits, ptrdiff_t, const int64_t *, ptrdiff_t, const uint8_t *,
                          const pb_lists *, int64_t, uint64_t *)
    bint pb_mark_beaten(const int32_t *, ptrdiff_t, int64_t, const int64_t *, const int32_t *,
                        uint64_t *)
    void pb_close_order(uint64_t *, ptrdiff_t, ptrdiff_t, uint64_t *)

ctypedef fused real:
    float
    double

ctypedef fused integer:
    int32_t
    int64_t

PAIR_PADDING, PIVOT_BLOCK = PB_PAIR_PADDING, PB_PIVOT_BLOCK
PANEL_PADDING, BIN_MOMENTS, BATCH = PB_PANEL_PADDING, PB_BIN_MOMENTS, PB_BATCH
BELOW, TOO_CLOSE = PB_BELOW, PB_TOO_CLOSE
ABSOLUTE, SQUARED, UNEQUAL = PB_ABSOLUTE, PB_SQUARED, PB_UNEQUAL
VARIANCE_SERIES, LOG_LINEAR, LOG_QUADRATIC = PB_VARIANCE_SERIES, PB_LOG_LINEAR, PB_LOG_QUADRATIC


cdef int should_stop() except -1 with gil:
    """Raises on Ctrl-C. The exception stays set while the kernel returns, for `checked`."""
    PyErr_CheckSignals()
    stop_if_abandoned()
    return 0


cdef inline pb_pacer new_pacer() noexcept:
    return pb_pacer(should_stop, 0, 0, False)


cdef int checked(int status) except -1:
    if status == PB_INTERRUPTED:
        return -1
    if status == PB_NO_MEMORY:
        raise MemoryError("a kernel could not allocate its scratch space")
    return status


cdef inline pb_bits bits_of(const uint64_t[:, :] words) noexcept nogil:
    return pb_bits(&words[0, 0], words.shape[0], words.strides[0] // 8)


# Back ends

def backends():
    names = []
    while pb_supported(len(names)) != NULL:
        names.append(pb_supported(len(names)).name.decode())
    return tuple(names)


def backend():
    return pb_active.name.decode()


def use_backend(name):
    global pb_active
    if name not in backends():
        raise ValueError(f"PACBOUND_BACKEND is {name!r}, but this CPU runs {', '.join(backends())}")
    pb_active = pb_supported(backends().index(name))


use_backend(os.environ.get("PACBOUND_BACKEND", "").lower() or backends()[0])


# Bit matrices

def pack_bytes(const uint8_t[:, :] x, uint64_t[:, :] out):
    cdef bint binary
    with nogil:
        binary = pb_active.pack_bytes(&x[0, 0], x.strides[0], x.shape[0], x.shape[1], &out[0, 0],
                                      out.strides[0] // 8)
    return binary


def pack_compressed(const integer[::1] starts, const integer[::1] places, const uint8_t[::1] is_one,
                    bint by_row, Py_ssize_t length, uint64_t[:, :] out):
    """Sets the bits of a CSR or CSC matrix's lines, each `length` long. False at a bad index."""
    cdef Py_ssize_t line, k, place, row, column
    cdef bint is_sound = True
    with nogil:
        for line in range(starts.shape[0] - 1):
            for k in range(starts[line], starts[line + 1]):
                place = places[k]
                if not 0 <= place < length:
                    is_sound = False
                    continue
                row = line if by_row else place
                column = place if by_row else line
                out[column, row >> 6] |= <uint64_t>is_one[k] << (row & 63)
    return is_sound


def count_columns(const uint64_t[:, :] words, int64_t[::1] out):
    cdef Py_ssize_t j
    with nogil:
        for j in range(words.shape[0]):
            out[j] = pb_active.count_ones(&words[j, 0], words.shape[1])


def count_rows(const uint64_t[:, :] words, const int64_t[::1] chosen, int32_t[::1] out):
    with nogil:
        pb_active.count_rows(bits_of(words), &chosen[0], chosen.shape[0], words.shape[1], &out[0])


def hamming(const uint64_t[:, :] a, const uint64_t[:, :] b, int32_t[:, :] out, bint same):
    cdef int status
    with nogil:
        status = pb_hamming(bits_of(a), bits_of(b), a.shape[1], same, &out[0, 0],
                            out.strides[0] // 4)
        if same and status == PB_OK:
            pb_mirror(&out[0, 0], &out[0, 0], out.strides[0] // 4, a.shape[0], a.shape[0])
    checked(status)


def mirror(const int32_t[:, :] block, int32_t[:, :] transposed):
    with nogil:
        pb_mirror(&block[0, 0], &transposed[0, 0], block.strides[0] // 4, block.shape[0],
                  block.shape[1])


def keep_nearest(const int32_t[:, ::1] counts, int64_t first, int64_t own, int64_t[:, ::1] heaps):
    """The columns of counts are the positions from `first` on. Row i skips the position own + i."""
    cdef Py_ssize_t i
    with nogil:
        for i in range(counts.shape[0]):
            pb_keep_nearest(&counts[i, 0], counts.shape[1], first, own + i, &heaps[i, 0],
                            heaps.shape[1])


def thin(const int32_t[:, ::1] counts, int64_t radius, uint8_t[::1] kept):
    with nogil:
        pb_thin(&counts[0, 0], counts.shape[0], radius, &kept[0])


cdef inline pb_batches batches_of(double[:, :, :] x) noexcept nogil:
    return pb_batches(&x[0, 0, 0], x.shape[0], x.strides[0] // 8)


def batch_dots(const uint64_t[:, :] words, bint by_row, double[:, :, :] weights, double[:, :, :] out):
    cdef int status
    with nogil:
        status = pb_active.batch_dots(bits_of(words), words.shape[1], by_row, batches_of(weights),
                                      batches_of(out))
    checked(status)


def column_dots(const uint64_t[:, :] words, const double[::1] row_weights, double[::1] out):
    cdef int status
    with nogil:
        status = pb_column_dots(bits_of(words), words.shape[1], &row_weights[0], &out[0])
    checked(status)


def row_dots(const uint64_t[:, :] words, const double[::1] column_weights, double[::1] out):
    cdef int status
    with nogil:
        status = pb_row_dots(bits_of(words), words.shape[1], &column_weights[0], &out[0])
    checked(status)


def take_rows(const uint64_t[:, :] words, const int64_t[::1] rows, uint64_t[:, ::1] out):
    cdef int status
    with nogil:
        status = pb_take_rows(bits_of(words), words.shape[1], &rows[0], rows.shape[0], &out[0, 0])
    checked(status)


def walk_sums(const uint64_t[:, :] up, const uint64_t[:, :] down, const double[::1] table,
              int64_t[::1] positions, double[::1] sums):
    with nogil:
        pb_walk_sums(bits_of(up), bits_of(down), sums.shape[0], &table[0], &positions[0], &sums[0])


def shuffle_rows(const int32_t[::1] items, Py_ssize_t count, const uint64_t[:] seeds,
                 int32_t[:, ::1] copies):
    """Fills each row with the items, and draws its first `count`."""
    cdef Py_ssize_t s
    with nogil:
        for s in range(copies.shape[0] if items.shape[0] else 0):
            memcpy(&copies[s, 0], &items[0], items.shape[0] * sizeof(int32_t))
            pb_shuffle(&copies[s, 0], items.shape[0], count, seeds[s])


def lower_leads(const uint64_t[:, :] losses, const int64_t[::1] rivals,
                const uint8_t[::1] wins_ties, const int32_t[:, ::1] wrong,
                const int32_t[:, ::1] right, Py_ssize_t size,
                int64_t[::1] leads, uint64_t[:, ::1] masks, bint fresh):
    """For each subsample. A fresh one starts from a mask of zeros, at the lead `size`."""
    cdef Py_ssize_t s, i
    cdef pb_lists lists
    with nogil:
        for s in range(leads.shape[0]):
            lists = pb_lists(&wrong[s, 0], &right[s, 0], wrong.shape[1], right.shape[1], size)
            if fresh:
                leads[s] = size
                for i in range(min(size, wrong.shape[1])):
                    masks[s, wrong[s, i] // 64] |= (<uint64_t>1) << (wrong[s, i] % 64)
            leads[s] = pb_lower_lead(bits_of(losses), losses.shape[1], &rivals[0], rivals.shape[0],
                                     &wins_ties[0], &lists, leads[s], &masks[s, 0])


def mark_beaten(const int32_t[:, ::1] counts, const int64_t[::1] suspects, const int64_t[::1] rivals,
                const int32_t[::1] leads, uint64_t[:, :] beaten):
    """The two vectors are the errors of the rows and the columns. False at an unknown lead."""
    cdef Py_ssize_t j
    cdef bint is_known = True
    with nogil:
        for j in range(counts.shape[0]):
            is_known = is_known and pb_mark_beaten(&counts[j, 0], counts.shape[1], suspects[j],
                                                   &rivals[0], &leads[0], &beaten[j, 0])
    return is_known


def mark_threats(const int32_t[:, ::1] counts, const int64_t[::1] columns, const int64_t[::1] limits,
                 uint8_t[:, :] threats):
    """Where a count minus its column's entry exceeds its row's limit."""
    cdef Py_ssize_t s, k
    cdef uint8_t *row
    with nogil:
        for s in range(counts.shape[0]):
            row = &threats[s, 0]
            for k in range(counts.shape[1]):
                row[k] = counts[s, k] - columns[k] > limits[s]


def close_order(uint64_t[:, ::1] above, uint64_t[::1] scratch):
    with nogil:
        pb_close_order(&above[0, 0], above.shape[0], above.shape[1], &scratch[0])


# Real columns

def gaffke(const double[:, :] values, const double[:, :] counts, const double[::1] sizes,
           double top, log_level, double[::1] out):
    cdef pb_points points = pb_points(NULL, NULL, NULL, values.shape[1], top)
    cdef double level = 0 if log_level is None else log_level
    cdef const double *goal = NULL if log_level is None else &level
    cdef bint counted = counts is not None
    cdef pb_pacer pacer = new_pacer()
    cdef int status = PB_OK
    cdef Py_ssize_t j
    if sizes is not None:
        points.sizes = &sizes[0]
    with nogil:
        for j in range(values.shape[0]):
            points.values = &values[j, 0]
            points.counts = &counts[j, 0] if counted else NULL
            status = pb_gaffke(points, goal, &pacer, &out[j])
            if status != PB_OK:
                break
    checked(status)


def screen_pairs(const double[:, ::1] columns, const int64_t[::1] winners, const int64_t[::1] losers,
                 const double[::1] leads, const double[::1] squares, double log_level,
                 uint8_t[::1] verdicts):
    cdef pb_pacer pacer = new_pacer()
    cdef Py_ssize_t i, n = columns.shape[1]
    with nogil:
        for i in range(verdicts.shape[0]):
            verdicts[i] = pb_screen_pair(&columns[winners[i], 0], &columns[losers[i], 0], n,
                                         leads[i], squares[i], log_level)
            if pb_pace(&pacer, n):
                break
    checked(PB_INTERRUPTED if pacer.is_stopped else PB_OK)


def comparison_rows(const double[:, ::1] squares, Py_ssize_t first, const double[::1] risks,
                    const double[::1] prices, const double[:, ::1] grid, double examples,
                    double log_level, double gap_error, bint is_binary, double[:, ::1] out):
    """The rows of `grid` are alpha, by_square and by_gap."""
    cdef pb_comparisons comparisons = pb_comparisons(
        &risks[0], &prices[0], &grid[0, 0], &grid[1, 0], &grid[2, 0], risks.shape[0], grid.shape[1],
        examples, log_level, gap_error, is_binary)
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            pb_active.comparison_row(&comparisons, first + i, &squares[i, 0], &out[i, 0])


def pair_sums(int term, double s, const double[:, ::1] a, const double[:, ::1] b, double[:, :] out):
    with nogil:
        pb_active.pair_sums(<pb_pair_term>term, s, &a[0, 0], a.shape[0], &b[0, 0], b.shape[0],
                            a.shape[1], &out[0, 0], out.strides[0] // 8)


cdef inline pb_reals reals_of(const double[:, :] x) noexcept nogil:
    return pb_reals(&x[0, 0], x.shape[1], x.strides[0] // 8, x.strides[1] // 8)


def add_distances(int term, const double[:, :] a, const double[:, :] b, double[:, :] out, bint same):
    """a and b have examples in rows, and any strides."""
    cdef int status
    with nogil:
        status = pb_active.add_distances(<pb_pair_term>term, reals_of(a), reals_of(b), a.shape[0],
                                         same, &out[0, 0], out.strides[0] // 8)
    checked(status)


def small_distances(int term, const double[:, :] a, const double[:, :] b, double[:, ::1] out):
    """Means for up to 32 rows and 32 columns, in one call. False if one is not finite."""
    cdef double padded[2][32 * 32]
    cdef double zero = 0
    cdef Py_ssize_t i, j, n = a.shape[0]
    for j in range(max(a.shape[1], b.shape[1])):
        for i in range(32):
            padded[0][32 * j + i] = a[i, j] if i < n and j < a.shape[1] else 0
            padded[1][32 * j + i] = b[i, j] if i < n and j < b.shape[1] else 0
    pb_active.pair_sums(<pb_pair_term>term, 0, padded[0], a.shape[1], padded[1], b.shape[1], 32,
                        &out[0, 0], b.shape[1])
    for i in range(a.shape[1]):
        for j in range(b.shape[1]):
            out[i, j] /= n
            zero += out[i, j] - out[i, j]
    return zero == 0


def kl_inverse(const double[::1] q, const double[::1] c, bint upper, double[::1] out):
    """c holds one entry, or one for each q. Returns False, unfinished, if an input is invalid."""
    cdef double repeated[256]
    cdef Py_ssize_t i, first = 0, n = q.shape[0]
    cdef bint valid = True
    with nogil:
        for i in range(n):
            valid &= (q[i] >= 0) & (q[i] <= 1)
        for i in range(c.shape[0]):
            valid &= c[i] >= 0
        if valid and c.shape[0] == n:
            pb_active.kl_inverse(&q[0], &c[0], n, upper, &out[0])
        elif valid:
            for i in range(256):
                repeated[i] = c[0]
            while first < n:
                pb_active.kl_inverse(&q[first], repeated, min(256, n - first), upper, &out[first])
                first += 256
    return valid


def kl_inverse_scalar(double q, double c, bint upper):
    return kl_root(q, c, upper)


def binomial_bounds(const double[::1] errors, const double[::1] n, const double[::1] log_level,
                    bint upper, double[::1] out):
    cdef pb_pacer pacer = new_pacer()
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            out[i] = binomial_bound(errors[i], n[i], log_level[i], upper)
            if pb_pace(&pacer, 500 + <ptrdiff_t>sqrt(min(n[i], 1e12))):
                break
    checked(PB_INTERRUPTED if pacer.is_stopped else PB_OK)


# Sums of exponentials. A running sum is a row (max, rest, mean, spread).

def logsumexp(const double[::1] x):
    cdef double found
    if x.shape[0] < 4096:  # about as short as giving up the GIL
        return log_sum(&x[0], x.shape[0])
    with nogil:
        found = log_sum(&x[0], x.shape[0])
    return found


cdef inline pb_sum row_sum(const real *x, Py_ssize_t n) noexcept nogil:
    cdef pb_sum total = pb_empty_sum
    if real is float:
        pb_active.sum_exp_float(x, n, &total)
    else:
        pb_active.sum_exp(x, n, &total)
    return total


def sum_exp_rows(const real[:, :] x, double[:, ::1] sums):
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            (<pb_sum *>&sums[i, 0])[0] = row_sum(&x[i, 0], x.shape[1])


def logsumexp_lanes(const real[:, :, :] x, double[:, :] out):
    """Reduces the middle axis; x may have any strides."""
    cdef Py_ssize_t i, size = sizeof(real)
    with nogil:
        for i in range(x.shape[0]):
            pb_active.logsumexp_lanes(&x[i, 0, 0], size == 4, x.shape[1], x.strides[1] // size,
                                      x.shape[2], x.strides[2] // size, &out[i, 0])


def gibbs_sums(const double[::1] energy, const double[::1] log_prior, const double[::1] beta,
               const double[::1] origin, bint moments, double[:, ::1] sums):
    cdef const double *prior = &log_prior[0] if log_prior is not None else NULL
    cdef pb_sum *totals = <pb_sum *>&sums[0, 0]
    cdef Py_ssize_t t
    with nogil:
        for t in range(beta.shape[0]):
            totals[t] = pb_empty_sum
        pb_active.gibbs_sums(&energy[0], prior, energy.shape[0], &beta[0], &origin[0],
                             beta.shape[0], moments, totals)


def finish_sums(double[:, :, ::1] parts, double[::1] out):
    """Merges parts[1:] into parts[0], in order, and writes the logarithms of the totals."""
    cdef Py_ssize_t i, part
    with nogil:
        for i in range(parts.shape[1]):
            for part in range(1, parts.shape[0]):
                pb_merge_sums(<pb_sum *>&parts[0, i, 0], <pb_sum *>&parts[part, i, 0])
            out[i] = pb_log_of_sum(<pb_sum *>&parts[0, i, 0])


def small_gibbs(const double[::1] energy, double beta, bint moments):
    """(log partition, mean, variance, KL) under the uniform prior; None for invalid input."""
    cdef double law[4]
    law[:] = [0, 0, 0, 0]
    if pb_gibbs(&energy[0], NULL, energy.shape[0], &beta, 1, moments, law):
        return law[0], law[1], law[2], law[3]


def gibbs_rows(const double[:, ::1] energy, const double[:, ::1] log_prior, const double[::1] beta,
               double[:, :, ::1] out):
    """False for invalid input."""
    cdef const double *prior = &log_prior[0, 0] if log_prior is not None else NULL
    cdef Py_ssize_t i, n = energy.shape[1], step = n if prior and log_prior.shape[0] > 1 else 0
    cdef bint valid = True
    with nogil:
        for i in range(energy.shape[0]):
            valid &= pb_gibbs(&energy[i, 0], prior + i * step if prior else NULL, n, &beta[0],
                              beta.shape[0], out.shape[2] > 1, &out[i, 0, 0])
    return valid


def gibbs_quantiles(const double[::1] energy, const double[::1] log_prior, const double[::1] beta,
                    double origin, const double[::1] levels, int64_t[::1] out):
    cdef const double *prior = &log_prior[0] if log_prior is not None else NULL
    cdef Py_ssize_t t
    with nogil:
        for t in range(beta.shape[0]):
            out[t] = pb_gibbs_quantile(&energy[0], prior, energy.shape[0], beta[t], origin, levels[t])


def linear_log_sums(const int32_t[:, ::1] counts, const int64_t[::1] which, const double[::1] x,
                    const double[::1] y, const double[::1] log_prior, const double[:, ::1] slopes,
                    double[::1] out):
    cdef const double *prior = &log_prior[0] if log_prior is not None else NULL
    cdef Py_ssize_t t
    with nogil:
        for t in range(which.shape[0]):
            out[t] = pb_active.linear_log_sum(&counts[which[t], 0], &x[0], &y[0], prior, x.shape[0],
                                              &slopes[t, 0])


def value_range(const double[::1] x):
    """NaN at both ends if there is one."""
    cdef pb_range found
    with nogil:
        found = pb_active.range(&x[0], x.shape[0])
    return found.low, found.high


def bin_moments(const double[::1] energy, const double[::1] weights, pb_binning binning,
                Py_ssize_t run, double[:, ::1] moments):
    """Adds to the moments, through fresh sums for each `run` of energies, which rounds less."""
    cdef const double *weight = &weights[0] if weights is not None else NULL
    cdef Py_ssize_t cells = moments.shape[0] * PB_BIN_MOMENTS, first = 0, i
    cdef double *total = &moments[0, 0]
    cdef double *fresh = <double *>pb_allocate(cells * sizeof(double))
    checked(PB_OK if fresh else PB_NO_MEMORY)
    with nogil:
        while first < energy.shape[0]:
            memset(fresh, 0, cells * sizeof(double))
            pb_active.bin_moments(&energy[first], weight + first if weight else NULL,
                                  min(run, energy.shape[0] - first), binning, fresh)
            for i in range(cells):
                total[i] += fresh[i]
            first += run
        pb_release(fresh)


def binned_log_sums(const double[:, ::1] table, const double[::1] beta, double horizon,
                    double[::1] out):
    cdef Py_ssize_t t
    with nogil:
        for t in range(beta.shape[0]):
            out[t] = pb_active.binned_log_sum(&table[0, 0], table.shape[1], beta[t], horizon)


def histogram(const integer[::1] x, int64_t low, int64_t[::1] counts):
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            counts[x[i] - low] += 1


# Min-plus products

def copy_edges(const double[:, ::1] edges, double[:, ::1] out, Py_ssize_t first):
    """Copies rows first, first + 1, ... with no diagonal entry above 0. False on NaN or -inf."""
    cdef Py_ssize_t i, j, valid = 0
    with nogil:
        for i in range(edges.shape[0]):
            for j in range(edges.shape[1]):
                valid += edges[i, j] > -INFINITY
                out[i, j] = edges[i, j]
            out[i, first + i] = min(out[i, first + i], 0.0)
    return valid == edges.shape[0] * edges.shape[1]


def are_edges(const double[:, ::1] edges):
    cdef Py_ssize_t i, j, valid = 0
    for i in range(edges.shape[0]):
        for j in range(edges.shape[1]):
            valid += edges[i, j] > -INFINITY
    return valid == edges.shape[0] * edges.shape[1]


def close(double[:, :] d):
    """The first node at which a negative cycle closes, or -1."""
    cdef int status
    cdef Py_ssize_t i
    with nogil:
        status = pb_close(&d[0, 0], d.strides[0] // 8, d.shape[0])
        for i in range(d.shape[0]):
            d[i, i] = 0
    return checked(status) - 1


cdef class Triangles:
    """A square matrix with its potential, and once `to_bytes` has had every row, with its bytes."""

    cdef pb_triangles x
    cdef object kept

    def __init__(self, const double[:, ::1] d, const double[::1] potential):
        self.x = pb_triangles(&d[0, 0], &potential[0], d.shape[0], 0, 0, NULL, NULL)
        self.kept = [d, potential]

    def count_tight(self, Py_ssize_t row, Py_ssize_t step, double slack, Py_ssize_t most):
        cdef Py_ssize_t count
        with nogil:
            count = pb_active.count_tight(self.x, row, step, slack, most)
        return count

    def reduced_range(self, rows):
        cdef Py_ssize_t first = rows.start, stop = rows.stop
        cdef pb_range found
        with nogil:
            found = pb_active.reduced_range(self.x, first, stop)
        return found.low, found.high

    def use_bytes(self, uint8_t[:, :, ::1] both, double scale):
        self.x.rows, self.x.columns = &both[0, 0, 0], &both[1, 0, 0]
        self.x.stride, self.x.scale = both.shape[1], scale
        self.kept.append(both)

    def to_bytes(self, rows):
        cdef Py_ssize_t first = rows.start, stop = rows.stop
        with nogil:
            pb_active.reduce_to_bytes(self.x, first, stop)

    def are_closed(self, rows):
        cdef Py_ssize_t first = rows.start, stop = rows.stop
        cdef bint closed
        with nogil:
            closed = pb_active.rows_are_closed(self.x, first, stop)
        return closed


def pack_panel(const double[:, :] rows, double[::1] panel):
    with nogil:
        pb_pack_panel(&rows[0, 0], rows.strides[0] // 8, rows.shape[0], rows.shape[1], &panel[0])


def relax_rows(double[:, ::1] rows, Py_ssize_t first, Py_ssize_t depth, const double[::1] panel):
    cdef int status
    with nogil:
        status = pb_relax_rows(&rows[0, 0], rows.shape[1], rows.shape[0], rows.shape[1], first,
                               depth, &panel[0])
    checked(status)


def min_plus(const double[:, ::1] a, const double[:, ::1] b, double[:, ::1] out):
    cdef int status
    with nogil:
        status = pb_min_plus(&out[0, 0], &a[0, 0], &b[0, 0], a.shape[0], b.shape[1], b.shape[0])
    checked(status)


# For capi.pyx

cdef int64_t count_differences(const uint64_t *a, const uint64_t *b, Py_ssize_t words) noexcept nogil:
    return pb_active.count_differences(a, b, words)


cdef bint count_tile(const uint64_t *a, Py_ssize_t a_columns, const uint64_t *b,
                     Py_ssize_t b_columns, Py_ssize_t words, int32_t *out,
                     Py_ssize_t out_stride) noexcept nogil:
    return pb_hamming(pb_bits(a, a_columns, words), pb_bits(b, b_columns, words), words, False, out,
                      out_stride) == PB_OK


cdef double log_sum(const double *x, Py_ssize_t n) noexcept nogil:
    cdef pb_sum total = row_sum(x, n)
    return pb_log_of_sum(&total)


cdef double log_mean(const double *energy, const double *log_prior, Py_ssize_t n,
                     double beta) noexcept nogil:
    cdef double found
    return found if pb_gibbs(energy, log_prior, n, &beta, 1, False, &found) else NAN


cdef bint lower_by_product(double *c, const double *a, const double *b, Py_ssize_t rows,
                           Py_ssize_t columns, Py_ssize_t depth) noexcept nogil:
    return pb_min_plus(c, a, b, rows, columns, depth) == PB_OK


cdef int close_matrix(double *d, Py_ssize_t n) noexcept nogil:
    cdef int status = pb_close(d, n, n)
    return -1 if status == PB_NO_MEMORY else status != PB_OK


cdef double binomial_bound(double errors, double n, double log_level, bint upper) noexcept nogil:
    if upper:
        return pb_binomial_upper(errors, n, log_level)
    return max(1 - pb_binomial_upper(n - errors, n, log_level) - 2.0**-53, 0.0)


cdef double gaffke_log_tail(const double *a, const double *counts, Py_ssize_t n) noexcept nogil:
    cdef pb_pacer never_stops = pb_pacer(NULL, 0, 0, False)
    cdef double found
    cdef int status = pb_gaffke(pb_points(a, counts, NULL, n, 0), NULL, &never_stops, &found)
    return found if status == PB_OK else NAN


cdef double kl_root(double q, double c, int upper) noexcept nogil:
    cdef double root
    pb_active.kl_inverse(&q, &c, 1, upper, &root)
    return root


# The last two levels of a tree.

def stumps(const int32_t[::1] firsts, const int32_t[::1] entries, const int64_t[::1] rows,
           const int32_t[::1] points, const int64_t[::1] lists, const double[:, ::1] cost,
           const uint16_t[::1] sets, double[:, :, :, ::1] table, bint soft, double[::1] ones=None):
    """Fills the table with costs; or given `ones`, reads it as levels and adds to the marginals.

    Without `sets`, the columns of `cost` are the lanes.
    """
    cdef const uint16_t *in_sets = &sets[0] if sets is not None else NULL
    cdef Py_ssize_t chunks = (lists.shape[0] - 1) // firsts.shape[0]
    cdef pb_cuts cuts = pb_cuts(firsts.shape[0] - 1, cost.shape[1] if in_sets else 1, chunks,
                                &firsts[0], &entries[0], &rows[0],
                                &points[0], &lists[0], &cost[0, 0], in_sets)
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        if ones is None:
            status = pb_active.stump_costs(&cuts, soft, &pacer, &table[0, 0, 0, 0])
        else:
            status = pb_active.stump_marginals(&cuts, &table[0, 0, 0, 0], &pacer, &ones[0])
    checked(status)


include "bindings/classes.pxi"
include "bindings/bundles.pxi"
include "bindings/families.pxi"
include "bindings/spectra.pxi"
include "bindings/strata.pxi"
include "bindings/tails.pxi"
