/* The known columns of a text table, as numbers or text. Errors name the file, the line and the column. */
#ifndef AFF_POPULATION_CSV_H
#define AFF_POPULATION_CSV_H

#include "core/csv_reader.h"
#include "population/columns.h"
#include "population/decimal_marks.h"

typedef struct aff_csv {
    aff_csv_reader reader;
    aff_table_columns *columns;
    aff_decimal_marks marks;
    /* The row last read, by column: */
    double values[AFF_MAX_TABLE_COLUMNS];
    struct {
        const char *bytes;
        size_t size;
    } texts[AFF_MAX_TEXT_COLUMNS];
} aff_csv;

/** Finds the header, chooses `columns` and goes to the first row. They and `path` must outlive the table.
 * Close it afterwards, on failure too. */
aff_status aff_csv_open(aff_csv *table, const char *path, aff_table_columns *columns, aff_error *error);
void aff_csv_close(aff_csv *table);

/** Reads the next row. At the end `found` is false, and aff_csv_check_marks is due. */
aff_status aff_csv_next(aff_csv *table, bool *found, aff_error *error);

/** Refuses a number, such as 1,200, that the table as a whole leaves ambiguous. */
aff_status aff_csv_check_marks(const aff_csv *table, aff_error *error);

#endif
