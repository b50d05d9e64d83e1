#include "selection/table.h"

#include "core/csv_reader.h"
#include "core/lookalike.h"
#include "core/number.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

bool aff_selection_names_ids(const char *name) {
    return strcasecmp(name, "id") == 0 || strcasecmp(name, "ids") == 0;
}

aff_status aff_selection_push_id(aff_ids *ids, const char *word, aff_error *error) {
    uint64_t id = 0;
    if (aff_number_parse_whole(word, &id))
        return aff_ids_push(ids, id, error);
    aff_error_set(error, AFF_BAD_INPUT, "'%s' is not an id: write a whole number with all its digits",
                  aff_excerpt_of(word).text);
    aff_explain_lookalike(word, error);
    return AFF_BAD_INPUT;
}

typedef struct columns {
    size_t of_ids, named, place; /* how many there are of each, and where the ids are */
} columns;

static columns find_columns(const aff_buffer *names) {
    columns found = {0};
    for (size_t at = 0, place = 0; at < names->size; at += strlen(names->bytes + at) + 1, place++) {
        found.named += names->bytes[at] != '\0';
        if (aff_selection_names_ids(names->bytes + at) && found.of_ids++ == 0)
            found.place = place;
    }
    return found;
}

static aff_csv_fit judge(const aff_buffer *names, const void *context) {
    (void)context;
    const bool has_ids = find_columns(names).of_ids > 0;
    return (aff_csv_fit){.known = has_ids, .is_enough = has_ids};
}

/* A list's title or comment may have the word "id" too, so such a header needs two full rows below it. */
static bool is_header(aff_csv_reader *reader) {
    const aff_csv_header *header = &reader->header;
    if (header->separator != ' ' && !header->is_comment)
        return true;
    bool fits = true;
    for (int row = 0; fits && row < 2; row++)
        fits = aff_csv_next_row(reader, &fits, NULL) == AFF_OK && fits && reader->row.cells == header->width;
    aff_csv_seek(reader, header->end, reader->size, header->rows_line);
    return fits;
}

/* Ids above a header are no title, and must not be passed over. */
static bool has_ids_above(const char *text, const aff_csv_header *header) {
    for (const char *line = text; line < text + header->end; line += strspn(line, "\r\n")) {
        const size_t length = strcspn(line, "\r\n");
        if (isdigit((unsigned char)*line) && strspn(line, "0123456789 ,;\t") == length)
            return true;
        line += length;
    }
    return false;
}

static aff_status read_rows(aff_csv_reader *reader, const char *text, aff_ids *ids, bool *is_table,
                            aff_error *error) {
    aff_csv_fit fit;
    AFF_TRY(aff_csv_find_header(reader, judge, NULL, &fit, error));
    if (!fit.is_enough || reader->header.width == 1 || has_ids_above(text, &reader->header) ||
        !is_header(reader))
        return AFF_OK;
    const columns found = find_columns(&reader->header.names);
    *is_table = found.named > 1;
    for (bool has_row;;) {
        AFF_TRY(aff_csv_next_row(reader, &has_row, error));
        if (!has_row)
            return AFF_OK;
        AFF_TRY(aff_csv_check_row(reader, NULL, 0, error));
        if (aff_selection_push_id(ids, aff_csv_cell(reader, found.place, NULL), error) != AFF_OK)
            return aff_csv_blame(reader, error);
        for (size_t place = 0; !*is_table && place < reader->row.width; place++)
            *is_table = place != found.place && *aff_csv_cell(reader, place, NULL);
    }
}

aff_status aff_selection_read_table(const char *path, const char *text, aff_ids *ids, bool *is_table,
                                    aff_error *error) {
    aff_csv_reader reader = {.path = path, .size = strlen(text)};
    if (!(reader.file = fmemopen((char *)text, reader.size, "r")))
        return aff_out_of_memory(error, "a selection");
    const size_t before = ids->count;
    *is_table = false;
    const aff_status status = read_rows(&reader, text, ids, is_table, error);
    fclose(reader.file);
    aff_csv_reader_free(&reader);
    if (!*is_table)
        ids->count = before;
    return status;
}
