# The loops of the hypothesis classes; classes.h describes their arguments. Included by _core.pyx.

cdef extern from "classes.h" nogil:
    ctypedef struct pb_sides:
        pb_features x
        const int64_t *features
        ptrdiff_t count
        uint8_t *marks

    int pb_sort_feature(pb_features, ptrdiff_t, uint64_t *, pb_pacer *, uint32_t *, uint8_t *)
    int pb_drop_shared_cuts(pb_sides, const uint32_t *, ptrdiff_t, uint64_t, pb_pacer *)
    int pb_flag_suspects(pb_sides, const uint32_t *, ptrdiff_t, ptrdiff_t, ptrdiff_t, pb_pacer *,
                         uint8_t *)
    ptrdiff_t pb_list_cuts(const uint8_t *, ptrdiff_t, uint32_t *)
    void pb_cut_energies(pb_stumps, const void *, int, double *)
    void pb_cut_ones(pb_stumps, const double *, double *)
    void pb_cut_words(pb_stumps, uint64_t *)
    int pb_advance_weights(const double *, ptrdiff_t, double *, ptrdiff_t, double *, double *)
    void pb_advance_cheapest(const double *, ptrdiff_t, double *, ptrdiff_t, uint8_t *)
    void pb_retreat(const double *, ptrdiff_t, double *, ptrdiff_t, double *)
    int pb_fill_turns(pb_turns, const double *, const double *, double, ptrdiff_t, ptrdiff_t,
                      pb_pacer *, uint8_t *)
    int pb_turn_energies(pb_turns, const double *, ptrdiff_t, ptrdiff_t, double *)
    int pb_turn_ones(pb_turns, const double *, ptrdiff_t, ptrdiff_t, double *)

COUNT, BEST, LOG_SUM, CHANCES = PB_COUNT, PB_BEST, PB_LOG_SUM, PB_CHANCES
NUMBER_TYPES = {"f4": PB_FLOAT32, "f8": PB_FLOAT64, "i8": PB_INT64, "u8": PB_UINT64}


cdef void *data_of(array) except NULL:
    """For a C-contiguous array of any dtype, which the caller keeps alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_C_CONTIGUOUS)
    cdef void *data = view.buf
    PyBuffer_Release(&view)
    return data


cdef pb_features features_of(values) except *:
    return pb_features(data_of(values), NUMBER_TYPES[values.dtype.str[1:]], values.shape[1])


# Thresholds and stumps

def transpose(const real[:, :] points, real[:, :] rows):
    """Returns whether all the values are finite. A row of `rows` is contiguous."""
    cdef Py_ssize_t n = points.shape[0], step = points.strides[0] // <Py_ssize_t>sizeof(real)
    cdef Py_ssize_t run = max(64, 4096 // points.shape[1] // 16 * 16)  # whose points stay in cache
    cdef Py_ssize_t first = 0, count, f, i
    cdef int faults = 0
    cdef const real *source
    cdef real *target
    with nogil:
        while first < n:
            count = min(run, n - first)
            for f in range(points.shape[1]):
                source = &points[first, f]
                target = &rows[f, first]
                for i in range(count):
                    target[i] = source[i * step]
                for i in range(count):
                    faults |= target[i] - target[i] != 0
            first += run
    return not faults


def sort_features(values, uint64_t[::1] scratch, uint32_t[:, ::1] order, uint8_t[:, ::1] is_cut):
    cdef pb_features x = features_of(values)
    cdef pb_pacer pacer = new_pacer()
    cdef int status = PB_OK
    cdef Py_ssize_t f
    with nogil:
        for f in range(order.shape[0]):
            status = pb_sort_feature(x, f, &scratch[0], &pacer, &order[f, 0], &is_cut[f, 0])
            if status != PB_OK:
                break
    checked(status)


def cut_costs(values, const double[::1] cost, double[:, ::1] out):
    """A row of out has the least and the greatest cost that is possible, and then those reached."""
    cdef pb_features x = features_of(values)
    cdef pb_pacer pacer = new_pacer()
    cdef int status = PB_OK
    cdef Py_ssize_t f
    with nogil:
        for f in range(out.shape[0]):
            status = pb_active.cut_costs(x, f, &cost[0], &pacer, <pb_cut_costs *>&out[f, 0])
            if status != PB_OK:
                break
    checked(status)


def drop_shared_cuts(values, const int64_t[::1] features, uint8_t[:, ::1] marks,
                     const uint32_t[:, :, ::1] points, uint64_t hash_mask):
    cdef pb_sides sides = pb_sides(features_of(values), &features[0], features.shape[0], &marks[0, 0])
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_drop_shared_cuts(sides, &points[0, 0, 0], points.shape[2], hash_mask, &pacer)
    checked(status)


def flag_suspects(values, const int64_t[::1] features, uint8_t[:, ::1] marks,
                  const uint32_t[:, :, ::1] probes, Py_ssize_t first, Py_ssize_t stop,
                  uint8_t[::1] is_suspect):
    cdef pb_sides sides = pb_sides(features_of(values), &features[0], features.shape[0], &marks[0, 0])
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_flag_suspects(sides, &probes[0, 0, 0], probes.shape[2] - 1, first, stop, &pacer,
                                  &is_suspect[0])
    checked(status)


def list_cuts(const uint8_t[:, ::1] marks, Py_ssize_t n, uint32_t[::1] cuts):
    cdef Py_ssize_t f, count = 0
    with nogil:
        for f in range(marks.shape[0]):
            count += pb_list_cuts(&marks[f, 0], n, &cuts[0] + count)


cdef inline pb_stumps stumps_of(const uint32_t[:, ::1] order, const uint32_t[::1] cuts,
                                const int64_t[::1] starts, Py_ssize_t f,
                                int directions) noexcept nogil:
    return pb_stumps(&order[f, 0], &cuts[0] + starts[f], order.shape[1], starts[f + 1] - starts[f],
                     directions)


def cut_energies(const uint32_t[:, ::1] order, const uint32_t[::1] cuts, const int64_t[::1] starts,
                 int directions, cost, double[::1] out):
    """The cuts of feature f are those from starts[f] on. The costs are float64 or int8."""
    cdef const void *costs = data_of(cost)
    cdef bint is_int8 = cost.itemsize == 1
    cdef Py_ssize_t f
    with nogil:
        for f in range(order.shape[0]):
            pb_cut_energies(stumps_of(order, cuts, starts, f, directions), costs, is_int8,
                            &out[0] + directions * starts[f])


def cut_ones(const uint32_t[:, ::1] order, const uint32_t[::1] cuts, const int64_t[::1] starts,
             int directions, const double[::1] weights, double[::1] ones):
    cdef Py_ssize_t f
    with nogil:
        for f in range(order.shape[0]):
            pb_cut_ones(stumps_of(order, cuts, starts, f, directions),
                        &weights[0] + directions * starts[f], &ones[0])


def cut_words(const uint32_t[::1] order, const uint32_t[::1] cuts, int directions,
              uint64_t[:, ::1] words):
    with nogil:
        pb_cut_words(pb_stumps(&order[0], &cuts[0], order.shape[0], cuts.shape[0], directions),
                     &words[0, 0])


# Unions of intervals

def advance_weights(const double[::1] cost, double[::1] logs, double[:, ::1] entered):
    """Returns what was taken out of all the log weights. `entered` may be None."""
    cdef double *entries = &entered[0, 0] if entered is not None else NULL
    cdef double taken_out = 0
    cdef int status
    with nogil:
        status = pb_advance_weights(&cost[0], cost.shape[0], &logs[0], logs.shape[0], entries,
                                    &taken_out)
    checked(status)
    return taken_out


def advance_cheapest(const double[::1] cost, double[::1] least, uint8_t[:, ::1] entered):
    with nogil:
        pb_advance_cheapest(&cost[0], cost.shape[0], &least[0], least.shape[0], &entered[0, 0])


def retreat(const double[:, ::1] entered, double[::1] law, double[::1] ones):
    with nogil:
        pb_retreat(&entered[0, 0], ones.shape[0], &law[0], law.shape[0], &ones[0])


ctypedef fused chance:
    double
    uint8_t


def trace_back(const chance[:, ::1] entered, Py_ssize_t state, const double[::1] coins,
               uint8_t[::1] labels):
    """Follows a path from its last state, moving down wherever the coin falls below the chance."""
    cdef Py_ssize_t cell
    with nogil:
        for cell in range(labels.shape[0] - 1, -1, -1):
            labels[cell] = state % 2
            if state > 0 and coins[cell] < entered[cell, state]:
                state -= 1


# Rectangles and half-planes

def rectangles(const double[:, ::1] cost, const uint8_t[:, ::1] occupied, int query,
               Py_ssize_t first, double log_total, out):
    """out has an entry of eight bytes, or a row of them, for each row from `first` on."""
    cdef pb_cells cells = pb_cells(&cost[0, 0], &occupied[0, 0], cost.shape[0], cost.shape[1])
    cdef Py_ssize_t stop = first + len(out)
    cdef void *found = data_of(out)
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_active.rectangles(cells, <pb_rectangle_query>query, first, stop, log_total,
                                      &pacer, found)
    checked(status)


cdef pb_turns turns_of(turns) except *:
    return pb_turns(data_of(turns.order), data_of(turns.ends), <int64_t *>data_of(turns.counts),
                    len(turns.counts), turns.order.itemsize > 2)


def fill_turns(turns, const double[:, ::1] points, double doubt, Py_ssize_t first, Py_ssize_t stop,
               uint8_t[::1] is_doubtful):
    cdef pb_turns rows = turns_of(turns)
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_fill_turns(rows, &points[0, 0], &points[1, 0], doubt, first, stop, &pacer,
                               &is_doubtful[0])
    checked(status)


def turn_energies(turns, const int64_t[::1] places, const double[::1] cost, Py_ssize_t first,
                  Py_ssize_t stop, double[::1] out):
    """Each cost belongs to the distinct point at its place."""
    cdef pb_turns rows = turns_of(turns)
    cdef double *merged = <double *>calloc(rows.count, sizeof(double))
    cdef int status = checked(PB_OK if merged else PB_NO_MEMORY)
    cdef Py_ssize_t i
    with nogil:
        for i in range(cost.shape[0]):
            merged[places[i]] += cost[i]
        status = pb_turn_energies(rows, merged, first, stop, &out[0])
        free(merged)
    checked(status)


def turn_ones(turns, const double[::1] weights, Py_ssize_t first, Py_ssize_t stop, double[::1] ones):
    cdef pb_turns rows = turns_of(turns)
    cdef int status
    with nogil:
        status = pb_turn_ones(rows, &weights[0], first, stop, &ones[0])
    checked(status)


def log_sums_of_runs(const double[::1] x, const int64_t[::1] starts, double[::1] out):
    cdef Py_ssize_t i
    with nogil:
        for i in range(out.shape[0]):
            out[i] = log_sum(&x[starts[i]], starts[i + 1] - starts[i])
