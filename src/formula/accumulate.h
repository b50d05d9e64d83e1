/*
 * Keeps what rounding would lose of a value that a rule adds to. Where the new value is the old one plus or
 * minus something, also by way of a choice, min, max or mod, the sum takes in a remainder and gives the next
 * one. So does a product with a constant near 1, which is a slow decay or growth. Any other small change is
 * left to formula/doubles.h.
 */
#ifndef AFF_FORMULA_ACCUMULATE_H
#define AFF_FORMULA_ACCUMULATE_H

#include "formula/emit.h"

/** `list` has the aff_wanted_output of the program in hand, and gains one for each remainder. They are all
 * made anew, so that every reader of a sum has the same value. False when memory is short. */
bool aff_keep_remainders(aff_dag *dag, aff_buffer *list);

#endif
