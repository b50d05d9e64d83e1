#include "population/bond_table.h"

#include "core/number.h"
#include "formula/formulas.h"
#include "store/reader.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { A, B, FIRST_VALUE };
enum { JUDGED_ROWS = 100 }; /* which tell a column of text from one of numbers with an odd cell */

/* Takes the column that has this name and has not been taken, if there is one and the plan has room. */
static aff_status take_value(aff_bond_table *table, const char *name, aff_bond_columns *plan,
                             aff_error *error) {
    aff_table_columns trial = table->columns;
    int value = aff_bond_value_find(plan, name);
    if (trial.count == FIRST_VALUE + AFF_MOST_BOND_VALUES ||
        (value < 0 && plan->value_count == AFF_MOST_BOND_VALUES))
        return AFF_OK;
    trial.known[trial.count++] = (aff_known_column){.name = name};
    if (aff_table_columns_named(&trial, table->file.names) != aff_column_bit(trial.count) - 1)
        return AFF_OK;
    if (value < 0) {
        value = plan->value_count;
        AFF_TRY(aff_bond_value_add(plan, name, error));
    }
    table->value_of[table->columns.count] = value;
    table->columns.known[table->columns.count++] = (aff_known_column){.name = plan->value_names[value]};
    return aff_table_choose(&table->file, error);
}

static bool is_free_name(const aff_bond_table *table, const char *name, size_t place) {
    return isalpha((unsigned char)*name) && !name[strspn(name, AFF_NAME_CHARACTERS)] &&
           !aff_table_uses_place(&table->columns, place);
}

/* `leads` has, for each column of text, how far its numbers outnumber its other cells. */
static aff_status take_values(aff_bond_table *table, const aff_formulas *formulas, const int *leads,
                              aff_bond_columns *plan, aff_error *error) {
    for (int i = 0; formulas && i < formulas->bond_value_count; i++)
        AFF_TRY(take_value(table, formulas->bond_values[i].name, plan, error));
    const aff_buffer *names = table->file.names;
    for (size_t at = 0, place = 0; at < names->size; at += strlen(names->bytes + at) + 1, place++) {
        const char *name = names->bytes + at;
        if (is_free_name(table, name, place) &&
            (leads ? leads[place] >= 0 : aff_h5_table_has_column(table->file.h5, name)))
            AFF_TRY(take_value(table, name, plan, error));
    }
    return AFF_OK;
}

static aff_status open_alone(aff_bond_table *table, const char *path, const aff_formulas *formulas,
                             aff_bond_columns *plan, aff_error *error) {
    if (aff_is_snapshot_file(path))
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s: is a snapshot, whose bonds come with its afflates; give it as run.start, or as "
                        "a population's 'file'",
                        path);
    AFF_TRY(aff_table_open(&table->file, path, &table->columns, error));
    if (table->file.h5)
        return take_values(table, formulas, NULL, plan, error);
    aff_csv_reader *reader = &table->file.csv.reader;
    int *leads = calloc(reader->header.width, sizeof *leads);
    if (!leads)
        return aff_out_of_memory(error, "a table");
    /* A row that cannot be split is refused in its turn. */
    bool found = false;
    for (int row = 0; row < JUDGED_ROWS && aff_csv_next_row(reader, &found, NULL) == AFF_OK && found; row++)
        for (size_t place = 0; place < reader->header.width; place++)
            leads[place] += aff_numeral_parse(aff_csv_cell(reader, place, NULL), &(aff_numeral){0}) ? 1 : -1;
    const aff_status status = take_values(table, formulas, leads, plan, error);
    free(leads);
    return status;
}

aff_status aff_bond_table_open(aff_bond_table *table, const aff_ranks *ranks, const aff_settings *settings,
                               aff_bond_columns *plan, aff_error *error) {
    table->columns = (aff_table_columns){.count = FIRST_VALUE,
                                         .all_needed = "a and b",
                                         .known = {[A] = {"a", .is_id = true}, [B] = {"b", .is_id = true}}};
    AFF_TRY(aff_ranks_agree(ranks, open_alone(table, settings->bonds_file, settings->formulas, plan, error),
                            error));
    if (aff_ranks_differ(ranks, 2 * (uint64_t)table->columns.count + (table->file.h5 != NULL)))
        return aff_fail(error, AFF_BAD_INPUT, "%s: is not the same file on every rank", table->file.path);
    aff_table_share(&table->file, ranks);
    return AFF_OK;
}

static aff_status read_bond(const aff_bond_table *table, const double *cells, aff_bond_end *end,
                            aff_error *error) {
    *end = (aff_bond_end){aff_id_in(cells, A), .partner = aff_id_in(cells, B), {NAN, NAN, NAN, NAN}};
    if (!end->id || !end->partner)
        return aff_fail(error, AFF_BAD_INPUT,
                        "column %s: no afflate has the id 0; ids count from 1, or from run.first_id",
                        end->id ? "b" : "a");
    if (end->id == end->partner)
        return aff_fail(error, AFF_BAD_INPUT, "afflate %" PRIu64 " is bonded to itself", end->id);
    for (int column = FIRST_VALUE; column < table->columns.count; column++) {
        /* An HDF5 table has no other way to give a bond no value, as an import may have to. */
        if (table->file.h5 && isnan(cells[column]))
            continue;
        if (!(fabs(cells[column]) <= FLT_MAX))
            return aff_fail(error, AFF_BAD_INPUT,
                            "column %s: %.15g is not a finite number in single precision",
                            table->columns.known[column].name, cells[column]);
        end->values[table->value_of[column]] = (float)cells[column] + 0.0F; /* no negative zero */
    }
    return AFF_OK;
}

aff_status aff_bond_table_post(aff_bond_table *table, aff_ledger *ends, aff_error *error) {
    aff_user_table *file = &table->file;
    const double *cells = file->csv.values;
    for (uint64_t done = 0; done < file->stretch.rows; done++) {
        table->failed_place = file->place + 1;
        AFF_TRY(aff_table_next(file, error));
        table->failed_place = file->place;
        aff_bond_end end;
        if (read_bond(table, cells, &end, error) != AFF_OK)
            return aff_table_blame(file, file->place, error);
        for (int side = A; side <= B; side++) {
            end.id = aff_id_in(cells, side);
            end.partner = aff_id_in(cells, B - side);
            end.order = aff_bond_order(file->place, side == B);
            AFF_TRY(aff_ledger_post(ends, &end, error));
        }
    }
    return AFF_OK;
}

aff_status aff_bond_table_finish(aff_bond_table *table, const aff_ranks *ranks, FILE *notes,
                                 aff_error *error) {
    AFF_TRY(aff_table_finish(&table->file, ranks, error));
    aff_table_note_unused(table->file.path, &table->columns, table->file.names, notes);
    if (aff_ranks_max(ranks, table->file.stretch.rows) == 0)
        fprintf(notes, "afflate: warning: %s: the table has no rows, so it makes no bonds\n",
                table->file.path);
    return AFF_OK;
}
