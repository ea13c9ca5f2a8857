/* Samples whether some other thread holds the GIL, for cores.py. */
#include <time.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* A free GIL is taken well within PROMPT. Asking seldom keeps from slowing the holder down. */
static const double PERIOD = 200e-6, PROMPT = 2e-6;

/* While flags[0] is set, counts the ticks of a clock at which flags[1] is, and those among them at
 * which the GIL was held. */
void sample_gil(void *(*save)(void), void (*restore)(void *), int (*ensure)(void),
                void (*release)(int), volatile int *flags, long *counts) {
    int state = ensure();
    void *thread = save();
    for (double tick = now(); flags[0]; tick += PERIOD) {
        while (now() < tick) continue;
        if (!flags[1]) continue;
        double asked = now();
        restore(thread);
        double granted = now();
        int is_counted = flags[1];
        save();
        counts[0]++;
        counts[1] += granted - asked > PROMPT;
        for (; tick + PERIOD < granted; tick += PERIOD) { /* it was held throughout */
            counts[0] += is_counted;
            counts[1] += is_counted;
        }
    }
    restore(thread);
    release(state);
}
