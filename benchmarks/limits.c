/* Loops that do nothing but the operation a kernel is bound by, on this CPU's widest vectors.
 * Built for the machine at hand by limits.py. Each returns the number of operations it did. */
#include <stdint.h>
#include <string.h>

#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX2__)
#define BYTES 32
#else
#define BYTES 16
#endif

#ifdef __x86_64__
#define MIN(into, from) __asm__ volatile("vminpd %1, %0, %0" : "+v"(into) : "v"(from))
#define ADD(into, a, b) __asm__ volatile("vaddpd %2, %1, %0" : "=v"(into) : "v"(a), "v"(b))
#define XOR(into, from) __asm__ volatile("vxorpd %1, %0, %0" : "+v"(into) : "v"(from))
#define FMA(into, from) __asm__ volatile("vfmadd231pd %1, %1, %0" : "+v"(into) : "v"(from))
#else
#define MIN(into, from) __asm__ volatile("fmin %0.2d, %0.2d, %1.2d" : "+w"(into) : "w"(from))
#define ADD(into, a, b) __asm__ volatile("fadd %0.2d, %1.2d, %2.2d" : "=w"(into) : "w"(a), "w"(b))
#define XOR(into, from) __asm__ volatile("eor %0.16b, %0.16b, %1.16b" : "+w"(into) : "w"(from))
#define FMA(into, from) __asm__ volatile("fmla %0.2d, %1.2d, %1.2d" : "+w"(into) : "w"(from))
#endif

typedef double vector __attribute__((vector_size(BYTES)));
typedef uint64_t words __attribute__((vector_size(BYTES)));
enum { CHAINS = 12 };

#define EACH_CHAIN(rounds)                        \
    for (long round = 0; round < rounds; round++) \
    _Pragma("GCC unroll 12") for (int i = 0; i < CHAINS; i++)

double add_min(long rounds) {
    vector best[CHAINS] = {{0}}, a = {1}, b = {2}, sum;
    EACH_CHAIN(rounds) {
        ADD(sum, a, b);
        MIN(best[i], sum);
    }
    return (double)rounds * CHAINS * BYTES / 8;
}

/* The same with three sums in four on the multiplier, which some cores run beside the minimum. */
double add_min_mixed(long rounds) {
    vector best[CHAINS] = {{0}}, a = {1}, b = {2}, sum;
    EACH_CHAIN(rounds) {
        if (i % 4) {
            sum = a;
            FMA(sum, b);
        } else {
            ADD(sum, a, b);
        }
        MIN(best[i], sum);
    }
    return (double)rounds * CHAINS * BYTES / 8;
}

double logic_bits(long rounds) {
    vector bits[CHAINS] = {{0}}, a = {1};
    EACH_CHAIN(rounds) XOR(bits[i], a);
    return (double)rounds * CHAINS * BYTES * 8;
}

double multiply_add(long rounds) {
    vector totals[CHAINS] = {{0}}, a = {1};
    EACH_CHAIN(rounds) FMA(totals[i], a);
    return (double)rounds * CHAINS * BYTES / 8;
}

uint64_t read_memory(const char *data, long size) {
    words seen = {0}, next;
    for (long i = 0; i + BYTES <= size; i += BYTES) {
        memcpy(&next, data + i, BYTES);
        seen |= next;
    }
    return seen[0] | seen[1];
}
