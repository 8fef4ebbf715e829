#include "base/simd.h"

#include <stdlib.h>

bool simd_use_avx2;

#if defined(__x86_64__)
__attribute__((constructor)) static void simd_choose(void)
{
    const char *wanted = getenv("ISOFORGE_SIMD");
    __builtin_cpu_init();
    simd_use_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2") &&
                    !(wanted && strcmp(wanted, "baseline") == 0);
}
#endif
