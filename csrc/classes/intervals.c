/* The transfer matrix for unions of intervals.
 *
 * A labeling of the sorted cells is a path through the states 0 .. 2k that stays or moves up by one
 * at each cell; odd states predict 1. entered[cell][s] is the chance that a path in state s at that
 * cell has just moved there, which is all that the backward passes need. */
#include <math.h>

#include "classes.h"

/* Within a run the weights grow by at most exp(RUN_COST) * 2^RUN_CELLS, far from overflow. */
static const double RUN_COST = 200, NEGLIGIBLE_CHANCE = 1e-200;
enum { RUN_CELLS = 256 };

/* State s has the weight exp(scale[s]) * weight[s], where the scale is the largest log weight at or
 * below it. What then underflows is negligible, since a lower state can copy any continuation.
 * inflow[s] converts a weight from the scale of s - 1. */
typedef struct {
    double *scale, *inflow, *weight;
    ptrdiff_t states;
} run;

static void begin_run(run r, const double *logs) {
    r.scale[0] = logs[0];
    for (ptrdiff_t s = 1; s < r.states; s++) {
        r.scale[s] = fmax(r.scale[s - 1], logs[s]);
        r.inflow[s] = exp(r.scale[s - 1] - r.scale[s]);
    }
    for (ptrdiff_t s = 0; s < r.states; s++) r.weight[s] = exp(logs[s] - r.scale[s]);
}

PB_INLINE void note_entries(run r, double *entered) {
    for (ptrdiff_t s = 1; s < r.states; s++) {
        double moved = r.inflow[s] * r.weight[s - 1];
        entered[s] = moved > 0 ? moved / (r.weight[s] + moved) : 0;
    }
}

PB_INLINE void pass_cell(run r, double factor) {
    double *restrict weight = r.weight;
    for (ptrdiff_t s = r.states - 1; s > 0; s -= 2) {
        weight[s] += r.inflow[s] * weight[s - 1];
        weight[s - 1] = (weight[s - 1] + r.inflow[s - 1] * weight[s - 2]) * factor;
    }
}

/* Goes back to logarithms, where the run's last cost is applied. Returns their largest, which it
 * takes out of all of them. */
static double end_run(run r, double last_cost, double *logs) {
    double top = -INFINITY;
    for (ptrdiff_t s = 0; s < r.states; s++) {
        logs[s] = r.scale[s] + log(r.weight[s]) - (s % 2 ? last_cost : 0);
        top = fmax(top, logs[s]);
    }
    for (ptrdiff_t s = 0; s < r.states; s++) logs[s] -= top;
    return top;
}

/* Carries the states' log weights over the cells. `entered` may be NULL. */
int pb_advance_weights(const double *cost, ptrdiff_t cells, double *logs, ptrdiff_t states,
                       double *entered, double *taken_out) {
    double *scratch = malloc(3 * states * sizeof *scratch);
    if (!scratch) return PB_NO_MEMORY;
    run r = {scratch, scratch + states, scratch + 2 * states, states};
    *taken_out = 0;
    for (ptrdiff_t cell = 0; cell < cells;) {
        ptrdiff_t last = pb_min(cell + RUN_CELLS, cells) - 1;
        double spent = 0;
        begin_run(r, logs);
        for (int ends = 0; !ends; cell++) {
            spent += fabs(cost[cell]);
            ends = spent > RUN_COST || cell == last;
            if (entered) note_entries(r, entered + cell * states);
            pass_cell(r, ends ? 1 : exp(-cost[cell]));
        }
        *taken_out += end_run(r, cost[cell - 1], logs);
    }
    free(scratch);
    return PB_OK;
}

/* The same for the cheapest path into each state; `entered` is then 0 or 1. */
void pb_advance_cheapest(const double *cost, ptrdiff_t cells, double *restrict least,
                         ptrdiff_t states, uint8_t *restrict entered) {
    for (ptrdiff_t cell = 0; cell < cells; cell++)
        for (ptrdiff_t s = states - 1; s > 0; s--) {
            double stayed = least[s], moved = least[s - 1];
            entered[cell * states + s] = moved < stayed;
            least[s] = (moved < stayed ? moved : stayed) + (s % 2 ? cost[cell] : 0);
        }
}

/* Carries the law of the state backwards, noting each cell's chance of a 1. */
void pb_retreat(const double *entered, ptrdiff_t cells, double *restrict law, ptrdiff_t states,
                double *ones) {
    for (ptrdiff_t cell = cells - 1; cell >= 0; cell--) {
        double total = 0;
        for (ptrdiff_t s = 1; s < states; s++) {
            if (s % 2) total += law[s];
            double moved = law[s] * entered[cell * states + s], stayed = law[s] - moved;
            law[s - 1] += moved;
            law[s] = stayed < NEGLIGIBLE_CHANCE ? 0 : stayed; /* subnormal numbers are slow */
        }
        ones[cell] = total;
    }
}
