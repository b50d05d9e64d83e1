#include "population/table.h"

#include "store/reader.h"

#include <inttypes.h>

aff_status aff_table_choose(aff_user_table *table, aff_error *error) {
    aff_table_columns *columns = table->columns;
    if (aff_table_columns_choose(columns, table->names, error) != AFF_OK)
        return aff_fail(error, AFF_BAD_INPUT, "%s: the %s %s", table->path,
                        table->h5 ? "root group" : "header", aff_error_message(error));
    for (int column = 0; table->h5 && column < columns->count; column++)
        if (aff_column_bit(column) & columns->used & ~table->h5_opened)
            AFF_TRY(aff_h5_table_add(table->h5, aff_table_name_at(table->names, columns->place[column]),
                                     column, columns->known[column].is_id, error));
    table->h5_opened = columns->used;
    return AFF_OK;
}

aff_status aff_table_open(aff_user_table *table, const char *path, aff_table_columns *columns,
                          aff_error *error) {
    *table = (aff_user_table){path, columns, .names = &table->csv.reader.header.names};
    if (!aff_is_hdf5_file(path))
        return aff_csv_open(&table->csv, path, columns, error);
    table->names = &table->h5_names;
    AFF_TRY(aff_h5_table_open(path, &table->h5, &table->h5_names, error));
    return aff_table_choose(table, error);
}

void aff_table_close(aff_user_table *table) {
    aff_csv_close(&table->csv);
    aff_h5_table_close(table->h5);
    aff_buffer_free(&table->h5_names);
}

/* Takes the lines that start in one of `parts` equal ranges of bytes, and counts their rows. */
static aff_table_stretch take_part(aff_csv_reader *reader, int part, int parts) {
    aff_table_stretch taken = {
        .begin = aff_csv_line_start(reader, aff_even_share(reader->size, AFF_MIN(part, parts), parts))};
    taken.end = aff_csv_line_start(reader, aff_even_share(reader->size, AFF_MIN(part + 1, parts), parts));
    aff_csv_seek(reader, taken.begin, taken.end, 0);
    taken.rows = aff_csv_count_rows(reader);
    return taken;
}

void aff_table_share(aff_user_table *table, const aff_ranks *ranks) {
    if (table->h5) {
        const aff_part own = aff_own_part(ranks, aff_h5_table_rows(table->h5));
        table->stretch = (aff_table_stretch){.first_line = own.first + 1, .rows = own.count};
    } else {
        aff_csv_reader *reader = &table->csv.reader;
        table->stretch = take_part(reader, ranks->rank, ranks->size);
        /* A cell in quotes may span lines, and then only reading from the top shows where rows start. */
        if (ranks->size > 1 && aff_ranks_max(ranks, reader->has_quotes))
            table->stretch = take_part(reader, ranks->rank, 1);
        table->stretch.first_line = reader->header.rows_line + aff_ranks_sum_below(ranks, reader->line);
    }
    aff_table_rewind(table);
}

void aff_table_rewind(aff_user_table *table) {
    table->place = table->stretch.first_line - 1;
    table->csv.marks = (aff_decimal_marks){0};
    if (!table->h5)
        aff_csv_seek(&table->csv.reader, table->stretch.begin, table->stretch.end, table->stretch.first_line);
}

static aff_status refuse_change(const aff_user_table *table, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s: changed while it was being read", table->path);
}

aff_status aff_table_next(aff_user_table *table, aff_error *error) {
    bool found = true;
    AFF_TRY(table->h5 ? aff_h5_table_read(table->h5, table->place, table->csv.values, error)
                      : aff_csv_next(&table->csv, &found, error));
    if (!found)
        return refuse_change(table, error);
    table->place = table->h5 ? table->place + 1 : table->csv.reader.row.line;
    return AFF_OK;
}

aff_status aff_table_blame(const aff_user_table *table, uint64_t place, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT,
                    table->h5 ? "%s: row %" PRIu64 " (counting from 0): %s" : "%s:%" PRIu64 ": %s",
                    table->path, place - (table->h5 != NULL), aff_error_message(error));
}

/* Rows are left over if the file has grown, or if a passing fault cut the count short. */
aff_status aff_table_finish(aff_user_table *table, const aff_ranks *ranks, aff_error *error) {
    if (table->h5)
        return AFF_OK;
    aff_csv *csv = &table->csv;
    bool found = false;
    aff_status status = aff_csv_next(csv, &found, error);
    if (status == AFF_OK && found)
        status = refuse_change(table, error);
    MPI_Allreduce(MPI_IN_PLACE, &csv->marks.seen, sizeof csv->marks.seen, MPI_BYTE, MPI_BOR, ranks->comm);
    return aff_ranks_agree(ranks, status == AFF_OK ? aff_csv_check_marks(csv, error) : status, error);
}
