/* Which back ends this CPU runs. */
#include "pacbound.h"

extern const pb_backend pb_portable, pb_avx2, pb_avx512, pb_avx512_vpopcntdq, pb_neon;

const pb_backend *pb_active = &pb_portable;

const pb_backend *pb_supported(int rank) {
    const pb_backend *found[4];
    int count = 0;
#if defined(__x86_64__)
    /* These built-ins also ask, through XGETBV, whether the system saves the wide registers. */
    __builtin_cpu_init();
    int avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
               __builtin_cpu_supports("popcnt");
    int avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                 __builtin_cpu_supports("avx512dq");
    int vpopcntdq = avx512 && __builtin_cpu_supports("avx512vpopcntdq");
#ifdef PB_EMULATE_AVX512
    avx512 = vpopcntdq = avx2;
#endif
    if (vpopcntdq) found[count++] = &pb_avx512_vpopcntdq;
    if (avx512) found[count++] = &pb_avx512;
    if (avx2) found[count++] = &pb_avx2;
#elif defined(__aarch64__)
    found[count++] = &pb_neon;
#endif
    found[count++] = &pb_portable;
    return rank < count ? found[rank] : NULL;
}
