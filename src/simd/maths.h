/* SLEEF's functions for a vector. Its "cinz" ones give the same bits at every width, and as scalars. */
#ifndef AFF_SIMD_MATHS_H
#define AFF_SIMD_MATHS_H

#include "simd/simd.h"

#include <sleef.h>

#if defined(AFF_PATH_AVX512)
#define SIMD_SLEEF(name, ulps) Sleef_cinz_##name##f16_##ulps##avx512fnofma
#define SIMD_SLEEF_DOUBLE(name) Sleef_cinz_##name##d8_u10avx512fnofma
#elif defined(AFF_PATH_AVX2)
#define SIMD_SLEEF(name, ulps) Sleef_cinz_##name##f8_##ulps##avx
#define SIMD_SLEEF_DOUBLE(name) Sleef_cinz_##name##d4_u10avx
#endif

#ifdef SIMD_SLEEF
#define SIMD_CALL(name, ulps, a) return SIMD_SLEEF(name, ulps)(a)
#define SIMD_CALL_2(name, ulps, a, b) return SIMD_SLEEF(name, ulps)(a, b)
#else
#define SIMD_BY_LANE(name, ulps, ...)                                                                        \
    vfloat result = {0};                                                                                     \
    for (int lane = 0; lane < LANES; lane++)                                                                 \
        result[lane] = Sleef_cinz_##name##f1_##ulps##purec(__VA_ARGS__);                                     \
    return result
#define SIMD_CALL(name, ulps, a) SIMD_BY_LANE(name, ulps, (a)[lane])
#define SIMD_CALL_2(name, ulps, a, b) SIMD_BY_LANE(name, ulps, (a)[lane], (b)[lane])
#endif

SIMD_INLINE vfloat simd_log(vfloat a) {
    SIMD_CALL(log, u35, a);
}

SIMD_INLINE vfloat simd_tanh(vfloat a) {
    SIMD_CALL(tanh, u35, a);
}

SIMD_INLINE vfloat simd_tan(vfloat a) {
    SIMD_CALL(tan, u35, a);
}

SIMD_INLINE vfloat simd_asin(vfloat a) {
    SIMD_CALL(asin, u35, a);
}

SIMD_INLINE vfloat simd_acos(vfloat a) {
    SIMD_CALL(acos, u35, a);
}

SIMD_INLINE vfloat simd_erf(vfloat a) {
    SIMD_CALL(erf, u10, a);
}

SIMD_INLINE vfloat simd_erfc(vfloat a) {
    SIMD_CALL(erfc, u15, a);
}

SIMD_INLINE vfloat simd_pow(vfloat base, vfloat exponent) {
    SIMD_CALL_2(pow, u10, base, exponent);
}

SIMD_INLINE vfloat simd_atan2(vfloat y, vfloat x) {
    SIMD_CALL_2(atan2, u35, y, x);
}

SIMD_INLINE void simd_sincos(vfloat angle, vfloat *sine, vfloat *cosine) {
#ifdef SIMD_SLEEF
    __auto_type both = SIMD_SLEEF(sincos, u35)(angle);
    *sine = both.x;
    *cosine = both.y;
#else
    for (int lane = 0; lane < LANES; lane++) {
        Sleef_float_2 both = Sleef_cinz_sincosf1_u35purec(angle[lane]);
        (*sine)[lane] = both.x;
        (*cosine)[lane] = both.y;
    }
#endif
}

#endif
