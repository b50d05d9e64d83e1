/* Why a name cannot be used where it stands, and what may have been meant. */
#ifndef AFF_FORMULA_REFUSALS_H
#define AFF_FORMULA_REFUSALS_H

#include "formula/vocabulary.h"

/** Refuses the name unless the current line's role is among the readers. */
aff_status aff_check_reader(aff_compiler *compiler, aff_formula_span name, unsigned readers);

aff_suggestion aff_nearest_name(const aff_compiler *compiler, aff_formula_span name, aff_name_use use);

aff_status aff_refuse_unknown_name(aff_compiler *compiler, aff_formula_span name);

/** Refuses a line that is not above the current one. */
aff_status aff_refuse_early_read(aff_compiler *compiler, aff_formula_span name, const aff_definition *later);

/** Refuses a temporary or a line of a pair section that nothing reads. */
aff_status aff_refuse_unread(aff_compiler *compiler);

/** Refuses a call of something that is not a function. */
aff_status aff_refuse_call(aff_compiler *compiler, aff_formula_span name);

/** How to make a test of a value that is not a number. */
const char *aff_how_to_test(aff_formula_type type);

/** Refuses a test that is not a number. */
aff_status aff_check_test(aff_compiler *compiler, const aff_term *test);

/** Refuses what cannot put pairs in order. */
aff_status aff_check_order(aff_compiler *compiler, const aff_term *by);

#endif
