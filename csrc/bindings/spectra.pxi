# Members by their energies, and deep trees; classes.h describes both. Included by _core.pyx.

cdef extern from "classes.h" nogil:
    enum:
        PB_MOST_BINS
    ctypedef struct pb_window:
        double *counts
        int64_t least, width
    ctypedef struct pb_examples:
        ptrdiff_t n, features, labels, max_depth
        const uint8_t *bins
        const uint8_t *usual_bins
        const uint32_t *entries
        const int64_t *starts
        const int32_t *y
        const double *k_log_k
        const double *log_factorials
        const double *log_risings
    ctypedef struct pb_node:
        pass

    void pb_cheapest_rests(const int64_t *, ptrdiff_t, ptrdiff_t, int64_t *)
    int pb_interval_spectrum(const int64_t *, ptrdiff_t, ptrdiff_t, const int64_t *, pb_window,
                             pb_pacer *)
    int pb_rectangle_spectrum(pb_cell_list, const int64_t *, ptrdiff_t, pb_window, pb_pacer *)
    int pb_tree_spectrum(const pb_cuts *, pb_window, pb_pacer *)
    ptrdiff_t pb_grow_tree(pb_examples, int32_t *, ptrdiff_t, int, pb_pacer *, pb_node *)

MOST_BINS = PB_MOST_BINS


def cheapest_rests(const int64_t[::1] cost, int64_t[:, ::1] rests):
    with nogil:
        pb_cheapest_rests(&cost[0], cost.shape[0], rests.shape[1], &rests[0, 0])


def interval_spectrum(const int64_t[::1] cost, const int64_t[:, ::1] rests, double[::1] counts):
    cdef pb_window window = pb_window(&counts[0], rests[0, 0], counts.shape[0])
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_interval_spectrum(&cost[0], cost.shape[0], rests.shape[1], &rests[0, 0], window,
                                      &pacer)
    checked(status)


def rectangle_spectrum(const int64_t[::1] starts, const int32_t[::1] columns, Py_ssize_t width,
                       const int64_t[::1] cost, Py_ssize_t top, int64_t least, double[::1] counts):
    cdef pb_window window = pb_window(&counts[0], least, counts.shape[0])
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_rectangle_spectrum(cells_of(starts, columns, width), &cost[0], top, window, &pacer)
    checked(status)


def tree_spectrum(const int32_t[::1] firsts, const int32_t[::1] entries, const int64_t[::1] rows,
                  const int32_t[::1] points, const int64_t[::1] lists, const double[:, ::1] cost,
                  int64_t least, double[::1] counts):
    cdef Py_ssize_t chunks = (lists.shape[0] - 1) // firsts.shape[0]
    cdef pb_cuts cuts = pb_cuts(firsts.shape[0] - 1, 1, chunks, &firsts[0], &entries[0], &rows[0],
                                &points[0], &lists[0], &cost[0, 0], NULL)
    cdef pb_window window = pb_window(&counts[0], least, counts.shape[0])
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_tree_spectrum(&cuts, window, &pacer)
    checked(status)


def grow_tree(const uint8_t[:, ::1] bins, const uint8_t[::1] usual_bins, const uint32_t[::1] entries,
              const int64_t[::1] starts, const int32_t[::1] y, Py_ssize_t labels,
              const double[:, ::1] tables, Py_ssize_t max_depth, int32_t[::1] rows, bint looks_ahead,
              int32_t[:, ::1] nodes):
    """A row of `nodes` is a pb_node. Returns how many were filled."""
    cdef pb_examples x = pb_examples(bins.shape[1], bins.shape[0], labels, max_depth, &bins[0, 0],
                                     &usual_bins[0], &entries[0], &starts[0], &y[0], &tables[0, 0],
                                     &tables[1, 0], &tables[2, 0])
    cdef pb_pacer pacer = new_pacer()
    cdef Py_ssize_t found
    with nogil:
        found = pb_grow_tree(x, &rows[0], rows.shape[0], looks_ahead, &pacer, <pb_node *>&nodes[0, 0])
    checked(min(found, PB_OK))
    return found
