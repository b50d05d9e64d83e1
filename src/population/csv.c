#include "population/csv.h"

#include "core/lookalike.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

void aff_csv_close(aff_csv *table) {
    if (table->reader.file)
        fclose(table->reader.file);
    aff_csv_reader_free(&table->reader);
}

static aff_csv_fit judge(const aff_buffer *names, const void *context) {
    const aff_table_columns *columns = context;
    const aff_column_set named = aff_table_columns_named(columns, names);
    /* A header that lacks only z is still the header, and is refused as such. */
    const aff_column_set needed = aff_column_bit(columns->all_needed ? columns->count : 2) - 1;
    return (aff_csv_fit){.known = __builtin_popcountll(named), .is_enough = !(needed & ~named)};
}

static aff_status refuse_headless(const aff_csv *table, aff_error *error) {
    const char *needed = table->columns->all_needed;
    aff_error_set(error, AFF_BAD_INPUT,
                  "%s: no header names the columns %s, separated by commas, semicolons, tabs or spaces",
                  table->reader.path,
                  needed                            ? needed
                  : table->columns->dimensions == 2 ? "x and y"
                                                    : "x, y and z");
    char top[1024] = {0};
    const bool has_lookalike = fseeko(table->reader.file, 0, SEEK_SET) == 0 &&
                               fread(top, 1, sizeof top - 1, table->reader.file) > 0 &&
                               aff_explain_lookalike(top + strspn(top, "\uFEFF"), error);
    return has_lookalike || needed
               ? AFF_BAD_INPUT
               : aff_fail(error, AFF_BAD_INPUT, "%s; `afflate-post import` converts other programs' files",
                          aff_error_message(error));
}

aff_status aff_csv_open(aff_csv *table, const char *path, aff_table_columns *columns, aff_error *error) {
    *table = (aff_csv){.reader = {.path = path, .file = fopen(path, "rbe")}, .columns = columns};
    aff_csv_reader *reader = &table->reader;
    struct stat status;
    if (!reader->file || fstat(fileno(reader->file), &status) != 0)
        return aff_fail(error, AFF_BAD_INPUT, "%s: cannot read: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return aff_fail(error, AFF_BAD_INPUT, "%s: is not a plain file", path);
    reader->size = (uint64_t)status.st_size;
    aff_csv_fit fit;
    AFF_TRY(aff_csv_find_header(reader, judge, columns, &fit, error));
    const aff_csv_header *header = &reader->header;
    if (!fit.known)
        return refuse_headless(table, error);
    if (header->separator == ' ' && strcmp(header->names.bytes, "ITEM:") == 0)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s: is a LAMMPS dump; `afflate-post import` makes a table of it", path);
    if (aff_table_columns_choose(columns, &header->names, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT, "%s:%" PRIu64 ": the header %s", path, header->line,
                        aff_error_message(error));
    return AFF_OK;
}

/* How programs write a number that they do not have. */
static bool is_gap(const char *cell) {
    static const char *const gaps[] = {"", "nan", "NaN", "NA", "None"};
    for (size_t i = 0; i < AFF_COUNT_OF(gaps); i++)
        if (strcmp(cell, gaps[i]) == 0)
            return true;
    return false;
}

/* R writes 100000 as 1e+05, but from a million on such a spelling may have lost digits. */
static aff_status read_id(aff_csv *table, int column, const char *cell, size_t length, aff_error *error) {
    const aff_known_column *known = &table->columns->known[column];
    aff_id id = 0;
    aff_numeral numeral = {0};
    bool is_read = strlen(cell) == length && (aff_number_parse_whole(cell, &id) ||
                                              (known->may_be_blank && strcmp(cell, "nobody") == 0));
    if (!is_read && strlen(cell) == length && aff_numeral_parse(cell, &numeral)) {
        is_read = numeral.value >= 0 && numeral.value < 1e6 && numeral.value == floor(numeral.value);
        id = is_read ? (aff_id)numeral.value : 0;
        aff_decimal_marks_note(&table->marks, column, table->reader.row.line, cell, numeral);
    }
    memcpy(&table->values[column], &id, sizeof id);
    if (is_read)
        return AFF_OK;
    aff_error_set(error, AFF_BAD_INPUT,
                  "column %s: '%s' is not an id, which is a whole number below 2^64 with all its digits",
                  known->name, aff_excerpt_of(cell).text);
    aff_explain_lookalike(cell, error);
    return AFF_BAD_INPUT;
}

static aff_status read_cell(aff_csv *table, int column, aff_error *error) {
    const aff_known_column *known = &table->columns->known[column];
    size_t length = 0;
    const char *cell = aff_csv_cell(&table->reader, table->columns->place[column], &length);
    aff_numeral numeral = {0};
    if (known->may_be_blank && is_gap(cell)) {
        table->values[column] = 0;
    } else if (length == 0) {
        return aff_fail(error, AFF_BAD_INPUT, "column %s has no value", known->name);
    } else if (known->is_id) {
        return read_id(table, column, cell, length, error);
    } else if (column < table->columns->text_count) {
        table->texts[column].bytes = cell;
        table->texts[column].size = length;
    } else if (strlen(cell) == length && aff_numeral_parse(cell, &numeral)) {
        table->values[column] = numeral.value;
        aff_decimal_marks_note(&table->marks, column, table->reader.row.line, cell, numeral);
    } else {
        aff_error_set(error, AFF_BAD_INPUT, "column %s: '%s' is not a number", known->name,
                      aff_excerpt_of(cell).text);
        aff_explain_lookalike(cell, error);
        return AFF_BAD_INPUT;
    }
    return AFF_OK;
}

aff_status aff_csv_next(aff_csv *table, bool *found, aff_error *error) {
    AFF_TRY(aff_csv_next_row(&table->reader, found, error));
    if (!*found)
        return AFF_OK;
    AFF_TRY(
        aff_csv_check_row(&table->reader, table->columns->place, (size_t)table->columns->text_count, error));
    for (aff_column_set left = table->columns->used; left; left &= left - 1)
        if (read_cell(table, __builtin_ctzll(left), error) != AFF_OK)
            return aff_csv_blame(&table->reader, error);
    return AFF_OK;
}

aff_status aff_csv_check_marks(const aff_csv *table, aff_error *error) {
    const aff_doubt *doubt = aff_decimal_marks_doubt(&table->marks, table->reader.header.separator);
    if (!doubt)
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "%s:%" PRIu64 ": column %s: '%s' is ambiguous, since its mark may part thousands or "
                    "decimals: write thousands with no mark, or a fraction as %s0",
                    table->reader.path, doubt->line, table->columns->known[doubt->column].name, doubt->text,
                    doubt->text);
}
