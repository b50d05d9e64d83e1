/* The operations of simd/simd.h in plain C, which compilers map to SSE2, NEON and the like where they can. */
#ifndef AFF_SIMD_PORTABLE_H
#define AFF_SIMD_PORTABLE_H

SIMD_INLINE vfloat simd_select(vint choice, vfloat yes, vfloat no) {
    return (vfloat)((choice & (vint)yes) | (~choice & (vint)no));
}

SIMD_INLINE vfloat simd_sqrt(vfloat value) {
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = sqrtf(value[lane]);
    return value;
}

SIMD_INLINE vfloat simd_fma(vfloat a, vfloat b, vfloat c) {
    for (int lane = 0; lane < LANES; lane++)
        a[lane] = fmaf(a[lane], b[lane], c[lane]);
    return a;
}

SIMD_INLINE vfloat simd_floor(vfloat value) {
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = floorf(value[lane]);
    return value;
}

SIMD_INLINE void simd_widen(vfloat value, vdouble halves[2]) {
    halves[0] = (vdouble){value[0], value[1]};
    halves[1] = (vdouble){value[2], value[3]};
}

SIMD_INLINE vfloat simd_narrow(vdouble low, vdouble high) {
    return (vfloat){(float)low[0], (float)low[1], (float)high[0], (float)high[1]};
}

SIMD_INLINE vint simd_round(vfloat value) {
    vint rounded = {0};
    for (int lane = 0; lane < LANES; lane++)
        rounded[lane] = (int32_t)lrintf(value[lane]);
    return rounded;
}

SIMD_INLINE vfloat simd_min(vfloat a, vfloat b) {
    return simd_select(a < b, a, b);
}

SIMD_INLINE vfloat simd_max(vfloat a, vfloat b) {
    return simd_select(a > b, a, b);
}

SIMD_INLINE unsigned simd_bits(vint choice) {
    unsigned bits = 0;
    for (int lane = 0; lane < LANES; lane++)
        bits |= (unsigned)choice[lane] & 1U << lane;
    return bits;
}

SIMD_INLINE vint simd_load_bytes(const uint8_t *from) {
    return (vint){from[0], from[1], from[2], from[3]};
}

SIMD_INLINE vuint simd_load_halves(const uint16_t *from) {
    return (vuint){from[0], from[1], from[2], from[3]};
}

SIMD_INLINE vwide simd_multiply_low(vwide a, uint32_t b) {
    return (vwide){(uint64_t)(uint32_t)a[0] * b, (uint64_t)(uint32_t)a[1] * b};
}

SIMD_INLINE vuint simd_low_halves(vwide first, vwide second) {
    return (vuint){(uint32_t)first[0], (uint32_t)first[1], (uint32_t)second[0], (uint32_t)second[1]};
}

SIMD_INLINE vfloat simd_shift_in(float first, vfloat rest) {
    return (vfloat){first, rest[0], rest[1], rest[2]};
}

SIMD_INLINE vfloat simd_load_row(const float *base, size_t stride, const uint32_t *index) {
    vfloat row;
    memcpy(&row, base + stride * index[0], sizeof row);
    return row;
}

SIMD_INLINE void simd_store_fours(int32_t *base, size_t stride, const vint four[4]) {
    for (int lane = 0; lane < LANES; lane++)
        for (int part = 0; part < 4; part++)
            base[stride * lane + part] = four[part][lane];
}

SIMD_INLINE void simd_interleave(const vfloat four[4], vfloat mixed[4]) {
    for (int lane = 0; lane < LANES; lane++)
        mixed[lane] = (vfloat){four[0][lane], four[1][lane], four[2][lane], four[3][lane]};
}

SIMD_INLINE void simd_scatter_fours(float *base, size_t stride, const uint32_t *index, const vfloat four[4]) {
    vfloat rows[4];
    simd_interleave(four, rows);
    for (int lane = 0; lane < LANES; lane++)
        memcpy(base + stride * index[lane], &rows[lane], sizeof *rows);
}

SIMD_INLINE void simd_load_twos(const double *base, const uint32_t *index, vdouble two[2]) {
    for (int part = 0; part < 2; part++)
        two[part] = (vdouble){base[index[0] + part], base[index[1] + part]};
}

/* A macro, since a function could not return so wide a vector in a register. */
#define simd_widen_four(from) ((vfour){(from)[0], (from)[1], (from)[2], (from)[3]})

#endif
