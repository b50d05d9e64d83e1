/* What a line of each section must give, and the outputs that it adds to the program in hand. */
#ifndef AFF_FORMULA_LINES_H
#define AFF_FORMULA_LINES_H

#include "formula/compiler.h"

/** A model while it is compiled. */
typedef struct aff_builder {
    aff_compiler compiler;
    aff_formula_section *sections;
    aff_buffer outputs;                          /* the aff_wanted_output of the program in hand */
    aff_program *rules[AFF_MAX_POPULATIONS + 1]; /* each population's own, and lastly that of [rule] */
    bool has_own_rule[AFF_MAX_POPULATIONS];
} aff_builder;

aff_status aff_line_compile(aff_builder *self, aff_definition *line);

/** Begins the next program. `*program` is NULL if this one has no outputs. */
aff_status aff_builder_finish_program(aff_builder *self, aff_program **program);

aff_status aff_builder_out_of_memory(const aff_builder *self);

#endif
