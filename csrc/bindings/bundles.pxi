# Several costs at once; pacbound.h describes a bundle. Included by _core.pyx.

BUNDLE, BYTE_BUNDLE, LARGEST_SOFT_COST = PB_COSTS, PB_BYTE_COSTS, PB_LARGEST_SOFT_COST


cdef pb_bundle bundle_of(bundle) except *:
    return pb_bundle(<double *>data_of(bundle.values), bundle.largest, bundle.soft)


cdef inline pb_cell_list cells_of(const int64_t[::1] starts, const int32_t[::1] columns,
                                  Py_ssize_t width) noexcept nogil:
    return pb_cell_list(&starts[0], &columns[0], starts.shape[0] - 1, width)


def fill_bundle(const double[:, :] costs, const int64_t[::1] places, double[:, ::1] values):
    """Returns the largest magnitude of a cost."""
    cdef const int64_t *place = &places[0] if places is not None else NULL
    cdef double largest
    with nogil:
        largest = pb_active.fill_bundle(&costs[0, 0], costs.shape[0], costs.strides[0] // 8,
                                        costs.shape[1], place, &values[0, 0], values.shape[0])
    return largest


def fill_bytes(const double[:, :] costs, bint is_int64, int8_t[:, ::1] values):
    """Integers come viewed as floats."""
    cdef bint fits
    with nogil:
        fits = pb_active.fill_bytes(&costs[0, 0], is_int64, costs.shape[0], costs.strides[0] // 8,
                                    costs.shape[1], &values[0, 0])
    return fits


def weigh_bundle(double[:, ::1] values):
    with nogil:
        pb_active.weigh_bundle(&values[0, 0], values.shape[0])


def bundle_stumps(bundle, const uint32_t[:, ::1] order, const uint32_t[::1] cuts,
                  const int64_t[::1] starts, int directions, double[:, ::1] out):
    """A row of out for each feature. The bundle may be one of bytes."""
    cdef pb_bundle costs = bundle_of(bundle)
    cdef bint is_bytes = bundle.values.itemsize == 1
    cdef void *scratch = pb_allocate((order.shape[1] + 1) * (1 if is_bytes else sizeof(pb_gate)))
    cdef pb_stumps stumps
    cdef Py_ssize_t f
    checked(PB_OK if scratch else PB_NO_MEMORY)
    with nogil:
        for f in range(order.shape[0]):
            stumps = stumps_of(order, cuts, starts, f, directions)
            if is_bytes:
                pb_active.byte_stumps(<int8_t *>costs.values, <int>costs.largest, stumps,
                                      <uint8_t *>scratch, &out[f, 0])
            else:
                pb_active.bundle_stumps(costs, stumps, <pb_gate *>scratch, &out[f, 0])
        pb_release(scratch)


def bundle_intervals(bundle, Py_ssize_t states, double[::1] out):
    cdef pb_bundle costs = bundle_of(bundle)
    cdef Py_ssize_t cells = len(bundle.values)
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_active.bundle_intervals(costs, cells, states, &pacer, &out[0])
    checked(status)


def bundle_rectangles(bundle, const int64_t[::1] starts, const int32_t[::1] columns,
                      Py_ssize_t width, double[::1] out):
    cdef pb_bundle costs = bundle_of(bundle)
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_active.bundle_rectangles(costs, cells_of(starts, columns, width), &pacer, &out[0])
    checked(status)


def bundle_half_planes(bundle, turns, double[::1] out):
    cdef pb_bundle costs = bundle_of(bundle)
    cdef pb_turns rows = turns_of(turns)
    cdef pb_pacer pacer = new_pacer()
    cdef int status
    with nogil:
        status = pb_active.bundle_half_planes(costs, rows, &pacer, &out[0])
    checked(status)
