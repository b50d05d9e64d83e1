/* Whether 1,200 or 1.200 is a fraction. Only the table's other numbers can tell, by the rule in
 * docs/tables.md. */
#ifndef AFF_POPULATION_DECIMAL_MARKS_H
#define AFF_POPULATION_DECIMAL_MARKS_H

#include "core/number.h"
#include "population/columns.h"

enum { AFF_POINT, AFF_COMMA, AFF_MARKS };

/** A number whose mark may part thousands. */
typedef struct aff_doubt {
    uint64_t line; /* 0 for none */
    int column;
    char text[sizeof "-999,999"];
} aff_doubt;

/** Start with {0}. */
typedef struct aff_decimal_marks {
    struct {
        aff_column_set fractions[AFF_MARKS]; /* with a number in which that mark can only be decimal */
        aff_column_set unmarked;             /* with a number that has no mark */
    } seen;                                  /* of several stretches of a table, the union */
    aff_doubt first[AFF_MAX_TABLE_COLUMNS][AFF_MARKS];
} aff_decimal_marks;

void aff_decimal_marks_note(aff_decimal_marks *marks, int column, uint64_t line, const char *text,
                            aff_numeral numeral);

/** The first of the noted numbers that is still in doubt, or NULL. */
const aff_doubt *aff_decimal_marks_doubt(const aff_decimal_marks *marks, char separator);

#endif
