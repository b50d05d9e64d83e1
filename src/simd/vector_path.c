#include "simd/vector_path.h"

#include <stdlib.h>
#include <strings.h>

const char *aff_path_name(aff_path path) {
    static const char *const names[AFF_PATHS] = {"scalar", "portable", "avx2", "avx512"};
    return names[path];
}

bool aff_path_is_available(aff_path path) {
#ifdef __x86_64__
    if (path == AFF_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (path == AFF_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
#endif
    return path == AFF_SCALAR || path == AFF_PORTABLE;
}

aff_status aff_path_choose(aff_path *path, aff_error *error) {
    const char *wanted = getenv("AFFLATE_SIMD");
    bool is_forced = wanted && *wanted;
    for (int candidate = AFF_PATHS - 1; candidate >= 0; candidate--) {
        *path = (aff_path)candidate;
        if (is_forced && strcasecmp(wanted, aff_path_name(*path)) != 0)
            continue;
        if (aff_path_is_available(*path))
            return AFF_OK;
        if (is_forced)
            return aff_fail(error, AFF_BAD_INPUT, "AFFLATE_SIMD is %s, which this processor lacks", wanted);
    }
    return aff_fail(error, AFF_BAD_INPUT,
                    "AFFLATE_SIMD is '%s', but must be scalar, portable, avx2 or avx512", wanted);
}
