#include "population/columns.h"

#include "core/lookalike.h"
#include "core/settings.h"
#include "tile/bond_columns.h"

#include <ctype.h>
#include <float.h>
#include <string.h>

enum { MOST_NAMES_LISTED = 40 };

/* The aliases are the headings of `afflate select --show`. */
static const aff_known_column standard[AFF_TABLE_ADDED] = {
    {.name = "x"},
    {.name = "y"},
    {.name = "z"},
    {.name = "vx"},
    {.name = "vy"},
    {.name = "vz"},
    {.name = "hx", .alias = "heading_x"},
    {.name = "hy", .alias = "heading_y"},
    {.name = "hz", .alias = "heading_z"},
    {.name = "angle"},
    {.name = "speed"},
    {.name = "weight", .offset = offsetof(aff_afflate, weight), .low = 0, .high = AFF_MAX_WEIGHT},
    {.name = "pta", .offset = offsetof(aff_afflate, pta), .low = -1, .high = 1},
};

aff_table_columns aff_table_columns_make(const aff_layout *layout, int dimensions, bool has_bonds) {
    aff_table_columns columns = {.count = AFF_TABLE_ADDED, .dimensions = dimensions, .has_bonds = has_bonds};
    memcpy(columns.known, standard, sizeof standard);
    for (int i = AFF_BASE_COLUMNS; i < layout->count && columns.count < AFF_MAX_TABLE_COLUMNS - 1; i++) {
        const aff_column *added = &layout->columns[i];
        const bool is_id = aff_column_is_id_attribute(added);
        columns.id_attributes |= is_id ? aff_column_bit(columns.count) : 0;
        if (aff_column_is_value(added))
            columns.known[columns.count++] =
                (aff_known_column){added->name, .offset = added->offset, -FLT_MAX,
                                   FLT_MAX,     .may_be_blank = is_id,   .is_id = is_id};
    }
    if (has_bonds || columns.id_attributes) {
        columns.own_id = columns.count++;
        columns.known[columns.own_id] =
            (aff_known_column){"id", .offset = offsetof(aff_afflate, id), .is_id = true};
    }
    return columns;
}

static bool is_named(const char *known, const char *name, bool heeds_case) {
    for (; known && *known; known++, name++) {
        int wanted = *known == '/' ? '_' : (unsigned char)*known;
        int given = *name == ' ' ? '_' : (unsigned char)*name;
        if (heeds_case ? given != wanted : tolower(given) != tolower(wanted))
            return false;
    }
    return known && !*name;
}

/* Attributes may differ in case alone, so an exact match comes first. */
static int find(const aff_table_columns *columns, const char *name) {
    for (int heeds_case = 1; heeds_case >= 0; heeds_case--)
        for (int column = 0; column < columns->count; column++)
            if (is_named(columns->known[column].name, name, heeds_case) ||
                is_named(columns->known[column].alias, name, heeds_case))
                return column;
    return -1;
}

typedef struct matches {
    aff_column_set named, repeated;
    size_t place[AFF_MAX_TABLE_COLUMNS];
} matches;

static void note_match(matches *found, int column, size_t place) {
    found->repeated |= found->named & aff_column_bit(column);
    found->named |= aff_column_bit(column);
    found->place[column] = place;
}

static void match_stand_ins(matches *found, int column, const char *const *stand_in,
                            const aff_buffer *names) {
    for (; stand_in && *stand_in && !(found->named & aff_column_bit(column)); stand_in++)
        for (size_t at = 0, place = 0; at < names->size; at += strlen(names->bytes + at) + 1, place++)
            if (is_named(*stand_in, names->bytes + at, false))
                note_match(found, column, place);
}

static matches match(const aff_table_columns *columns, const aff_buffer *names) {
    matches found = {0};
    for (size_t at = 0, place = 0; at < names->size; at += strlen(names->bytes + at) + 1, place++) {
        int column = find(columns, names->bytes + at);
        if (column >= 0)
            note_match(&found, column, place);
    }
    for (int column = 0; column < columns->count; column++)
        match_stand_ins(&found, column, columns->known[column].stand_ins, names);
    return found;
}

aff_column_set aff_table_columns_named(const aff_table_columns *columns, const aff_buffer *names) {
    return match(columns, names).named;
}

static aff_column_set span(int first, int count) {
    return aff_column_bit(first + count) - aff_column_bit(first);
}

static const char *first_name(const aff_table_columns *columns, aff_column_set set) {
    return columns->known[__builtin_ctzll(set)].name;
}

static aff_status refuse_missing(const aff_table_columns *columns, aff_column_set missing,
                                 const aff_buffer *names, aff_error *error) {
    int column = __builtin_ctzll(missing), first = column - column % 3;
    const aff_known_column *vector = &columns->known[first];
    if (columns->all_needed)
        aff_error_set(error, AFF_BAD_INPUT, "has no column %s; it needs %s", columns->known[column].name,
                      columns->all_needed);
    else if (columns->dimensions == 2)
        aff_error_set(error, AFF_BAD_INPUT, "has no column %s; a 2-D space needs both %s and %s",
                      columns->known[column].name, vector[0].name, vector[1].name);
    else
        aff_error_set(error, AFF_BAD_INPUT, "has no column %s; a 3-D space needs all of %s, %s and %s",
                      columns->known[column].name, vector[0].name, vector[1].name, vector[2].name);
    for (size_t at = 0; at < names->size; at += strlen(names->bytes + at) + 1)
        if (aff_explain_lookalike(names->bytes + at, error))
            break;
    return AFF_BAD_INPUT;
}

static aff_status check_vectors_are_whole(const aff_table_columns *columns, aff_column_set used,
                                          aff_error *error) {
    for (int first = AFF_TABLE_ADDED; first < columns->count; first++) {
        const char *name = columns->known[first].name, *slash = strchr(name, '/');
        const aff_column_set vector = slash && slash[1] == 'x' ? span(first, columns->dimensions) : 0;
        if ((used & vector) && (vector & ~used))
            return aff_fail(error, AFF_BAD_INPUT,
                            "has no column %.*s_%c, but has other components of that attribute",
                            (int)(slash - name), name, "xyz"[__builtin_ctzll(vector & ~used) - first]);
    }
    return AFF_OK;
}

/* Leaves one way to give a heading in `used`, and gives the columns that must then be there. */
static aff_column_set choose_motion(aff_table_columns *columns, aff_column_set *used) {
    aff_column_set needed = span(0, columns->dimensions);
    if (*used & span(AFF_TABLE_VX, 3)) {
        needed |= span(AFF_TABLE_VX, columns->dimensions);
        const int velocity = find(columns, "velocity_x");
        if (velocity > 0 && strcmp(columns->known[velocity].name, "velocity/x") == 0 &&
            !(*used & span(velocity, columns->dimensions)))
            columns->velocity = velocity;
    }
    if (*used & span(AFF_TABLE_VX, 3) && !columns->velocity) {
        *used &= ~(span(AFF_TABLE_HX, 3) | aff_column_bit(AFF_TABLE_ANGLE) | aff_column_bit(AFF_TABLE_SPEED));
    } else if (*used & span(AFF_TABLE_HX, 3)) {
        needed |= span(AFF_TABLE_HX, columns->dimensions);
        *used &= ~aff_column_bit(AFF_TABLE_ANGLE);
    }
    return needed;
}

aff_status aff_table_columns_choose(aff_table_columns *columns, const aff_buffer *names, aff_error *error) {
    matches found = match(columns, names);
    aff_column_set used = found.named;
    const aff_column_set needed =
        columns->all_needed ? span(0, columns->count) : choose_motion(columns, &used);
    if (columns->own_id && !columns->has_bonds && !(used & columns->id_attributes))
        used &= ~aff_column_bit(columns->own_id);
    if (needed & ~used)
        return refuse_missing(columns, needed & ~used, names, error);
    if (used & found.repeated)
        return aff_fail(error, AFF_BAD_INPUT, "has the column %s twice",
                        first_name(columns, used & found.repeated));
    if (used & aff_column_bit(AFF_TABLE_ANGLE) && columns->dimensions == 3)
        return aff_fail(error, AFF_BAD_INPUT,
                        "has the column angle, which is for 2-D; a 3-D space takes hx, hy and hz");
    AFF_TRY(check_vectors_are_whole(columns, used, error));
    columns->used = used;
    memcpy(columns->place, found.place, sizeof found.place);
    return AFF_OK;
}

const char *aff_table_name_at(const aff_buffer *names, size_t place) {
    const char *name = names->bytes;
    while (place-- > 0)
        name += strlen(name) + 1;
    return name;
}

bool aff_table_uses_place(const aff_table_columns *columns, size_t place) {
    for (int column = 0; column < columns->count; column++)
        if (aff_table_uses(columns, column) && columns->place[column] == place)
            return true;
    return false;
}

void aff_table_note_unused(const char *path, const aff_table_columns *columns, const aff_buffer *names,
                           FILE *notes) {
    size_t unused = 0;
    for (size_t at = 0, place = 0; at < names->size; at += strlen(names->bytes + at) + 1, place++) {
        const char *name = names->bytes + at;
        if (!*name || aff_table_uses_place(columns, place) || unused++ >= MOST_NAMES_LISTED)
            continue;
        if (unused == 1)
            fprintf(notes, "afflate: note: %s: columns that are not used: ", path);
        fprintf(notes, "%s%s", unused > 1 ? ", " : "", aff_excerpt_of(name).text);
    }
    if (unused > MOST_NAMES_LISTED)
        fprintf(notes, " and %zu more", unused - MOST_NAMES_LISTED);
    if (unused > 0)
        fputc('\n', notes);
}
