# The bindings of csrc/chaining; chaining/chaining.h describes their arguments.

cdef extern from "chaining/chaining.h" nogil:
    enum:
        PB_PIVOT_BLOCK, PB_PANEL_PADDING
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
    ctypedef struct pb_chaining_kernels:
        pb_range (*reduced_range)(pb_triangles, ptrdiff_t, ptrdiff_t) nogil
        void (*reduce_to_bytes)(pb_triangles, ptrdiff_t, ptrdiff_t) nogil
        int (*rows_are_closed)(pb_triangles, ptrdiff_t, ptrdiff_t) nogil
        ptrdiff_t (*count_tight)(pb_triangles, ptrdiff_t, ptrdiff_t, double, ptrdiff_t) nogil
        void (*comparison_row)(const pb_comparisons *, ptrdiff_t, const double *, double *) nogil

    const pb_chaining_kernels *chaining_kernels "pb_active->chaining"
    void pb_pack_panel(const double *, ptrdiff_t, ptrdiff_t, ptrdiff_t, double *)
    int pb_min_plus(double *, const double *, const double *, ptrdiff_t, ptrdiff_t, ptrdiff_t)
    int pb_relax_rows(double *, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t, ptrdiff_t,
                      const double *)
    int pb_close(double *, ptrdiff_t, ptrdiff_t)

PIVOT_BLOCK, PANEL_PADDING = PB_PIVOT_BLOCK, PB_PANEL_PADDING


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
            chaining_kernels.comparison_row(&comparisons, first + i, &squares[i, 0], &out[i, 0])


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
        status = pb_close(&d[0, 0], d.strides[0] // WORD_BYTES, d.shape[0])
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
            count = chaining_kernels.count_tight(self.x, row, step, slack, most)
        return count

    def reduced_range(self, rows):
        cdef Py_ssize_t first = rows.start, stop = rows.stop
        cdef pb_range found
        with nogil:
            found = chaining_kernels.reduced_range(self.x, first, stop)
        return found.low, found.high

    def use_bytes(self, uint8_t[:, :, ::1] both, double scale):
        self.x.rows, self.x.columns = &both[0, 0, 0], &both[1, 0, 0]
        self.x.stride, self.x.scale = both.shape[1], scale
        self.kept.append(both)

    def to_bytes(self, rows):
        cdef Py_ssize_t first = rows.start, stop = rows.stop
        with nogil:
            chaining_kernels.reduce_to_bytes(self.x, first, stop)

    def are_closed(self, rows):
        cdef Py_ssize_t first = rows.start, stop = rows.stop
        cdef bint closed
        with nogil:
            closed = chaining_kernels.rows_are_closed(self.x, first, stop)
        return closed


def pack_panel(const double[:, :] rows, double[::1] panel):
    with nogil:
        pb_pack_panel(&rows[0, 0], rows.strides[0] // WORD_BYTES, rows.shape[0], rows.shape[1],
                      &panel[0])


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


# For capi.pyx; _core.pxd declares these.

cdef bint lower_by_product(double *c, const double *a, const double *b, Py_ssize_t rows,
                           Py_ssize_t columns, Py_ssize_t depth) noexcept nogil:
    return pb_min_plus(c, a, b, rows, columns, depth) == PB_OK


cdef int close_matrix(double *d, Py_ssize_t n) noexcept nogil:
    cdef int status = pb_close(d, n, n)
    return -1 if status == PB_NO_MEMORY else status != PB_OK
