/* Finds a table's dialect. Each line is split afresh, so that a stray quote in a title cannot swallow the
 * header. */
#include "core/csv_reader.h"
#include "core/number.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_TITLE_LINES = 10000, ROWS_SAMPLED = 100 };

/* A line, split at one separator. */
typedef struct candidate {
    aff_csv_header header;
    aff_csv_row row;
    aff_csv_fit fit;
} candidate;

typedef struct search {
    aff_csv_reader *reader;
    aff_csv_judge *judge;
    const void *context;
    uint64_t at, line; /* of the line in hand */
} search;

static bool is_number(const char *text) {
    aff_numeral numeral;
    return aff_numeral_parse(text, &numeral);
}

/* A line that cannot be split is a title with no cells. Any fault of the file is met again in its rows. */
static const aff_csv_row *split_line(const search *at, char separator) {
    aff_csv_reader *reader = at->reader;
    reader->header.separator = separator;
    aff_csv_seek(reader, at->at, reader->size, at->line);
    aff_error ignored = {0};
    if (aff_csv_split_row(reader, &ignored) != AFF_OK)
        reader->row = (aff_csv_row){0};
    aff_error_clear(&ignored);
    return &reader->row;
}

/* Adds a cell as a name, on one line. */
static bool add_name(aff_csv_header *header, const char *cell) {
    bool has_room = true;
    for (size_t length; *cell; cell += length + strspn(cell + length, " \t\r\n")) {
        length = strcspn(cell, " \t\r\n");
        has_room &=
            aff_buffer_append(&header->names, cell, length) &&
            aff_buffer_append(&header->names, " ", cell[length + strspn(cell + length, " \t\r\n")] != 0);
    }
    header->width++;
    return has_room && aff_buffer_append(&header->names, "", 1);
}

static aff_status try_separator(const search *at, char separator, candidate *found, aff_error *error) {
    const aff_csv_reader *reader = at->reader;
    *found = (candidate){.row = *split_line(at, separator)};
    aff_csv_header *header = &found->header;
    *header = (aff_csv_header){
        .separator = separator, .line = at->line, .end = reader->at, .rows_line = reader->line};
    for (size_t place = 0; place < found->row.cells; place++) {
        const char *cell = aff_csv_cell(reader, place, NULL);
        /* NumPy's savetxt starts its header with "# ". */
        header->is_comment |= place == 0 && *cell == '#';
        cell += place == 0 ? strspn(cell, "# ") : 0;
        if ((*cell || separator != ' ') && !add_name(header, cell))
            return aff_out_of_memory(error, "a table's header");
    }
    found->fit = at->judge(&header->names, at->context);
    return AFF_OK;
}

static bool fits_better(aff_csv_fit one, aff_csv_fit other) {
    return one.is_enough != other.is_enough ? one.is_enough : one.known > other.known;
}

static void keep_if(bool is_better, candidate *best, candidate *other) {
    aff_buffer_free(is_better ? &best->header.names : &other->header.names);
    if (is_better)
        *best = *other;
}

static aff_status try_line(const search *at, candidate *best, aff_error *error) {
    for (const char *separator = ",;\t "; *separator; separator++) {
        candidate found;
        const aff_status status = try_separator(at, *separator, &found, error);
        keep_if(status == AFF_OK && fits_better(found.fit, best->fit), best, &found);
        AFF_TRY(status);
    }
    return AFF_OK;
}

/* A title may mention the columns too, so a later line that names them takes its place. */
static bool replaces(const candidate *later, const candidate *best) {
    if (!later->fit.is_enough || !best->fit.is_enough)
        return fits_better(later->fit, best->fit);
    return best->header.separator == ' ' ||
           (later->header.separator != ' ' && later->fit.known >= best->fit.known);
}

/* Whether the line has a number, and cells for all the names. */
static bool is_row_of(const search *at, const candidate *best) {
    const aff_csv_row *row = split_line(at, best->header.separator);
    if (row->first_byte == '#' || row->cells < AFF_MIN(best->header.width, best->row.width))
        return false;
    for (size_t place = 0; place < row->cells; place++)
        if (is_number(aff_csv_cell(at->reader, place, NULL)))
            return true;
    return false;
}

static aff_status pass_line(search *at, aff_error *error) {
    FILE *file = at->reader->file;
    int c = fseeko(file, (off_t)at->at, SEEK_SET) == 0 ? getc_unlocked(file) : EOF;
    for (; c != EOF && c != '\n' && c != '\r'; c = getc_unlocked(file), at->at++)
        if (c == '\0')
            return aff_fail(
                error, AFF_BAD_INPUT,
                "%s: holds NUL bytes, so it is UTF-16, a workbook or other binary; save it as UTF-8 CSV",
                at->reader->path);
    at->at += 1 + (c == '\r' && getc_unlocked(file) == '\n');
    at->line++;
    return AFF_OK;
}

static uint64_t byte_order_mark_length(FILE *file) {
    char start[3];
    return fseeko(file, 0, SEEK_SET) == 0 && fread(start, 1, sizeof start, file) == sizeof start &&
                   memcmp(start, "\xEF\xBB\xBF", sizeof start) == 0
               ? sizeof start
               : 0;
}

static aff_status find_best(search *at, candidate *best, aff_error *error) {
    while (at->at < at->reader->size && at->line <= MOST_TITLE_LINES + 1) {
        const search line = *at;
        AFF_TRY(pass_line(at, error));
        if (best->fit.is_enough && line.at < best->header.end)
            continue;
        if (best->fit.is_enough && is_row_of(&line, best))
            break;
        candidate found = {0};
        const aff_status status = try_line(&line, &found, error);
        keep_if(replaces(&found, best), best, &found);
        AFF_TRY(status);
    }
    return AFF_OK;
}

/* What the first rows show of row names. */
typedef struct sample {
    aff_csv_row first;
    int starts[2]; /* the first cell of two rows if it is one digit, and otherwise -1 */
    bool starts_with_word;
    bool has_longer_row; /* by one cell than the header */
} sample;

static bool next_sampled(aff_csv_reader *reader) {
    bool found = false;
    aff_error ignored = {0};
    aff_csv_next_row(reader, &found, &ignored);
    aff_error_clear(&ignored);
    return found;
}

static sample take_sample(aff_csv_reader *reader, bool is_indented) {
    aff_csv_header *header = &reader->header;
    sample seen = {.starts = {-1, -1}};
    aff_csv_seek(reader, header->end, reader->size, header->rows_line);
    bool found = next_sampled(reader);
    /* pandas's to_string gives the name of the index a line of its own. */
    if (found && is_indented && header->width > 1 && reader->row.cells == 1 &&
        !is_number(aff_csv_cell(reader, 0, NULL))) {
        header->end = reader->at;
        header->rows_line = reader->line;
        found = next_sampled(reader);
    }
    for (int i = 0; found && i < ROWS_SAMPLED; i++, found = next_sampled(reader)) {
        const char *cell = aff_csv_cell(reader, 0, NULL);
        if (i == 0) {
            seen.first = reader->row;
            seen.starts_with_word = *cell && !is_number(cell);
        }
        if (i < 2 && cell[0] >= '0' && cell[0] <= '9' && !cell[1])
            seen.starts[i] = *cell - '0';
        seen.has_longer_row |= reader->row.width == header->width + 1;
    }
    return seen;
}

/*
 * R's write.table, and pandas at times, write a header that is one cell shorter than the rows, which start
 * with a name in quotes or a count. An empty cell can hide that, and the row then looks like a plain one with
 * a spare separator.
 */
static aff_status find_row_names(aff_csv_reader *reader, const aff_csv_row *head, aff_error *error) {
    aff_csv_header *header = &reader->header;
    const bool is_spaced = header->separator == ' ', is_indented = is_spaced && head->first_byte == ' ';
    const sample seen = take_sample(reader, is_indented);
    const aff_csv_row *row = &seen.first;
    const bool is_quoted = row->first_byte == '"',
               starts_a_count = seen.starts[0] == 0 || seen.starts[0] == 1;
    const bool counts = starts_a_count && seen.starts[1] == seen.starts[0] + 1;
    if (!*header->names.bytes)
        return AFF_OK;
    if (row->cells == header->width + 1 && seen.has_longer_row) {
        /* Before a comma, digits may be half of a number. */
        if (!is_quoted && !is_indented &&
            !(header->separator == ',' ? counts : starts_a_count || seen.starts_with_word))
            return AFF_OK;
        if (!aff_buffer_extend(&header->names, 1))
            return aff_out_of_memory(error, "a table's header");
        memmove(header->names.bytes + 1, header->names.bytes, header->names.size - 1);
        header->names.bytes[0] = '\0';
        header->width++;
    } else if (row->cells + row->gaps == header->width + 1 && head->gaps == is_indented &&
               row->first_byte != ' ' && (is_quoted || is_indented || (counts && seen.starts[0] == 0))) {
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s:%" PRIu64
                        ": the row has a spare separator, or else a row name and an empty cell, and there is "
                        "no telling which; drop the separator, or fill the cell",
                        reader->path, row->line);
    }
    return AFF_OK;
}

aff_status aff_csv_find_header(aff_csv_reader *reader, aff_csv_judge *judge, const void *context,
                               aff_csv_fit *fit, aff_error *error) {
    search at = {reader, judge, context, .at = byte_order_mark_length(reader->file), .line = 1};
    candidate best = {0};
    const aff_status status = find_best(&at, &best, error);
    reader->header = best.header;
    *fit = best.fit;
    if (status != AFF_OK || !fit->is_enough)
        return status;
    AFF_TRY(find_row_names(reader, &best.row, error));
    aff_csv_seek(reader, reader->header.end, reader->size, reader->header.rows_line);
    return AFF_OK;
}
