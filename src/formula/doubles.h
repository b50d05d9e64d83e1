/*
 * The parts of a program that are worked out in double precision, because single precision would lose a small
 * change or a small difference. Only a formula's shape and its ratios decide, and never a size in the user's
 * units. When memory is short, the dag has failed.
 */
#ifndef AFF_FORMULA_DOUBLES_H
#define AFF_FORMULA_DOUBLES_H

#include "formula/emit.h"

/** Further from 1, a factor's own rounding is under 4 millionths of the change that it makes. */
#define AFF_SLOW_CHANGE 0x1p-6

/** a - b. Where one is by its shape near the other, as in 1 - exp(x), only the result is rounded. */
aff_node_index aff_careful_difference(aff_dag *dag, aff_node_index a, aff_node_index b);

/** Whether a rule's output may be close to the value that it replaces, in a way that formula/accumulate.h
 * cannot follow: by a factor that varies, through a function, or as a heading that turns with no noise. */
bool aff_may_creep(aff_dag *dag, aff_wanted_output target);

/**
 * `outputs` are all that the program in hand gives. Those with `is_double` are made anew from their old
 * values and remainders, and any other that reads them follows. Sets their `remainder`.
 */
void aff_targets_double(aff_dag *dag, aff_wanted_output *outputs, size_t count);

/** The same for the terms of sums, from all that they read. It leaves alone a term that rounds nothing, or
 * shares no input with another, since then no variance can be taken of it. */
void aff_terms_double(aff_dag *dag, aff_wanted_output *terms, size_t count);

#endif
