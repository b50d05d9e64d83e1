#include "population/decimal_marks.h"

void aff_decimal_marks_note(aff_decimal_marks *marks, int column, uint64_t line, const char *text,
                            aff_numeral numeral) {
    const int mark = numeral.mark == ',' ? AFF_COMMA : AFF_POINT;
    aff_doubt *first = &marks->first[column][mark];
    if (!numeral.mark) {
        marks->seen.unmarked |= aff_column_bit(column);
    } else if (!numeral.may_be_grouped) {
        marks->seen.fractions[mark] |= aff_column_bit(column);
    } else if (!first->line) {
        *first = (aff_doubt){.line = line, .column = column};
        snprintf(first->text, sizeof first->text, "%s", text);
    }
}

static bool is_decimal(const aff_decimal_marks *marks, int column, int mark, char separator) {
    const aff_column_set own = aff_column_bit(column), same = marks->seen.fractions[mark],
                         other = marks->seen.fractions[mark == AFF_POINT ? AFF_COMMA : AFF_POINT];
    if ((same | other) & own)
        return !(other & own);
    if (same | other)
        return !other;
    /* Spreadsheets, which write tabs and semicolons, group only the numbers from 1000 up. */
    const bool may_be_spreadsheet = separator == '\t' || separator == ';';
    return mark == (separator == ';' ? AFF_COMMA : AFF_POINT) &&
           !(may_be_spreadsheet && marks->seen.unmarked & own);
}

const aff_doubt *aff_decimal_marks_doubt(const aff_decimal_marks *marks, char separator) {
    const aff_doubt *found = NULL;
    for (int column = 0; column < AFF_MAX_TABLE_COLUMNS; column++)
        for (int mark = 0; mark < AFF_MARKS; mark++) {
            const aff_doubt *doubt = &marks->first[column][mark];
            if (doubt->line && (!found || doubt->line < found->line) &&
                !is_decimal(marks, column, mark, separator))
                found = doubt;
        }
    return found;
}
