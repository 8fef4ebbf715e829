#include "base/wide.h"

#include <stdlib.h>

bool simd_use_avx2, simd_use_avx512;
uint32_t simd_lanes_in_set[256];

#if defined(__x86_64__)
__attribute__((constructor)) static void simd_choose(void)
{
    const char *wanted = getenv("ISOFORGE_SIMD");
    __builtin_cpu_init();
    simd_use_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") &&
                    !(wanted && strcmp(wanted, "baseline") == 0);
    simd_use_avx512 = simd_use_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
                      !(wanted && strcmp(wanted, "avx2") == 0);
}

__attribute__((constructor)) static void simd_list_lanes(void)
{
    for (unsigned set = 1; set < COUNT_OF(simd_lanes_in_set); set++)
        simd_lanes_in_set[set] = simd_lanes_in_set[set & (set - 1)] << 4 | (uint32_t)__builtin_ctz(set);
}
#endif
