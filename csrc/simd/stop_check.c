/* When a long kernel asks whether it should stop. */
#ifdef _WIN32
#include <windows.h>
#else
#include <time.h>
#endif

#include "pacbound.h"

static const double SECONDS_BETWEEN_QUESTIONS = 0.05;

static double now(void) {
#ifdef _WIN32
    return 1e-3 * (double)GetTickCount64();
#else
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
#endif
}

int pb_ask_if_due(pb_pacer *pacer) {
    if (pacer->is_stopped) return 1; /* the work stays high, so every later call comes here too */
    double time = now();
    if (pacer->asked_at == 0) pacer->asked_at = time;
    if (pacer->should_stop && time - pacer->asked_at >= SECONDS_BETWEEN_QUESTIONS) {
        pacer->is_stopped = pacer->should_stop() != 0;
        pacer->asked_at = now();
    }
    if (!pacer->is_stopped) pacer->work = 0;
    return pacer->is_stopped;
}
