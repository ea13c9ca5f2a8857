/* The calling thread's floating-point mode, for kernels whose results are rounded to a safe side.
 *
 * A host such as JAX, or any library linked with -Ofast, may have set the thread to read and write
 * subnormal numbers as 0. <fenv.h> cannot undo that, so the control register is set directly. */
#ifndef PACBOUND_FLOAT_MODE_H
#define PACBOUND_FLOAT_MODE_H

#include <stdint.h>

#if defined(__x86_64__)
typedef uint32_t pb_float_mode; /* MXCSR */
enum { PB_FLUSHING = 0x8040, PB_ROUNDING = 0x6000, PB_UPWARD = 0x4000 };

static inline pb_float_mode pb_get_float_mode(void) {
    pb_float_mode mode;
    __asm__ volatile("stmxcsr %0" : "=m"(mode));
    return mode;
}

static inline void pb_set_float_mode(pb_float_mode mode) {
    __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}
#elif defined(__aarch64__)
typedef uint64_t pb_float_mode; /* FPCR */
enum { PB_FLUSHING = 0x1000001, PB_ROUNDING = 0xc00000, PB_UPWARD = 0x400000 };

static inline pb_float_mode pb_get_float_mode(void) {
    pb_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void pb_set_float_mode(pb_float_mode mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#include <fenv.h>

typedef int pb_float_mode; /* the rounding alone */
enum { PB_FLUSHING = 0, PB_ROUNDING = ~0, PB_UPWARD = FE_UPWARD };

static inline pb_float_mode pb_get_float_mode(void) { return fegetround(); }
static inline void pb_set_float_mode(pb_float_mode mode) { fesetround(mode); }
#endif

/* Both keep subnormal numbers, and return the mode to set again afterwards. */
static inline pb_float_mode pb_keep_subnormals(void) {
    const pb_float_mode previous = pb_get_float_mode();
    pb_set_float_mode(previous & ~PB_FLUSHING);
    return previous;
}

static inline pb_float_mode pb_round_upward(void) {
    const pb_float_mode previous = pb_get_float_mode();
    pb_set_float_mode((previous & ~(PB_FLUSHING | PB_ROUNDING)) | PB_UPWARD);
    return previous;
}

#endif
