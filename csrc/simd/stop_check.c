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

int pb_ask_if_due(pb_stop_check *stop_check) {
    if (stop_check->is_stopped)
        return 1; /* the work stays high, so every later call comes here too */
    double time = now();
    if (stop_check->asked_at == 0) stop_check->asked_at = time;
    if (stop_check->should_stop && time - stop_check->asked_at >= SECONDS_BETWEEN_QUESTIONS) {
        stop_check->is_stopped = stop_check->should_stop() != 0;
        stop_check->asked_at = now();
    }
    if (!stop_check->is_stopped) stop_check->work = 0;
    return stop_check->is_stopped;
}
