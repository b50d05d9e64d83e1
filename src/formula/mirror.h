/*
 * A pair's terms from the other's end, so that the pair is visited once. Where a term is proved even or odd
 * to the bit, that costs nothing. Otherwise the program works out both, and they share what is the same.
 */
#ifndef AFF_FORMULA_MIRROR_H
#define AFF_FORMULA_MIRROR_H

#include "formula/lean.h"

/** Sets the terms' symmetry, and the others' nodes. They are in the program in hand. False when memory is
 * short. */
bool aff_terms_mirror(aff_dag *dag, aff_pair_term *terms, int count);

#endif
