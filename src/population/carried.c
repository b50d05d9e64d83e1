#include "population/carried.h"

#include "config/config.h"
#include "formula/formulas.h"
#include "tile/bond_columns.h"

#include <string.h>

/* A vector's columns are NAME/x and so on. */
static int name_length(const aff_column *column) {
    return (int)strcspn(column->name, "/");
}

/* Whether the column is the first of an attribute. No column of riders is a float. */
static bool starts_attribute(const aff_column *column) {
    const char *rest = column->name + name_length(column);
    return aff_column_is_id_attribute(column) ||
           (column->type == AFF_F32 && !aff_column_is_remainder(column) &&
            (!*rest || strcmp(rest, "/x") == 0));
}

static const aff_column *namesake(const aff_layout *layout, const aff_column *stored) {
    const int length = name_length(stored);
    for (int i = AFF_BASE_COLUMNS; i < layout->count; i++) {
        const aff_column *own = &layout->columns[i];
        if (!aff_column_is_of_bonds(own) && name_length(own) == length &&
            strncmp(own->name, stored->name, (size_t)length) == 0)
            return own;
    }
    return NULL;
}

static const char *type_of(const aff_column *column) {
    return column->type == AFF_U64 ? "an id" : strchr(column->name, '/') ? "a vector" : "a number";
}

aff_status aff_carried_check(const aff_snapshot *snapshot, const aff_layout *layout, aff_error *error) {
    for (int i = AFF_BASE_COLUMNS; i < snapshot->layout.count; i++) {
        const aff_column *stored = &snapshot->layout.columns[i], *own = namesake(layout, stored);
        if (starts_attribute(stored) && own &&
            (strcmp(own->name, stored->name) != 0 || own->type != stored->type))
            return aff_fail(
                error, AFF_BAD_INPUT,
                "%s: its attribute '%.*s' is %s, and this configuration's is %s; give the new one "
                "another name",
                snapshot->path, name_length(stored), stored->name, type_of(stored), type_of(own));
    }
    return AFF_OK;
}

static bool evolves(const aff_settings *settings, const char *name) {
    for (int i = 0; settings && settings->formulas && i < settings->formulas->field_count; i++) {
        const aff_formula_field *field = &settings->formulas->fields[i];
        if (strcmp(field->name, name) == 0)
            return field->kind == AFF_FORMULA_FIELD_EVOLVING;
    }
    return false;
}

static void begin_item(const aff_snapshot *snapshot, int *listed, FILE *notes) {
    if ((*listed)++ == 0)
        fprintf(notes, "afflate: note: %s: stored, but not used: ", snapshot->path);
    else
        fputs(", ", notes);
}

void aff_carried_note_rest(const aff_snapshot *snapshot, const aff_layout *layout, const aff_settings *branch,
                           FILE *notes) {
    int listed = 0;
    for (int i = AFF_BASE_COLUMNS; i < snapshot->layout.count; i++) {
        const aff_column *stored = &snapshot->layout.columns[i];
        if (starts_attribute(stored) && !namesake(layout, stored)) {
            begin_item(snapshot, &listed, notes);
            fprintf(notes, "attribute %.*s", name_length(stored), stored->name);
        }
    }
    AFF_SCOPED(aff_config_free) aff_settings before = {0};
    bool is_parsed =
        aff_config_parse_stored(snapshot->path, snapshot->configuration, &before, NULL) == AFF_OK;
    for (int i = 0; is_parsed && before.formulas && i < before.formulas->field_count; i++) {
        const char *name = before.formulas->fields[i].name;
        if (evolves(&before, name) && !evolves(branch, name)) {
            begin_item(snapshot, &listed, notes);
            fprintf(notes, "field %s", name);
        }
    }
    if (listed > 0)
        fputc('\n', notes);
}
