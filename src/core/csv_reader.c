#include "core/csv_reader.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { BLOCK = 1 << 16, MOST_ROW_MIB = 16 };

void aff_csv_reader_free(aff_csv_reader *reader) {
    csv_free(&reader->parser);
    aff_buffer_free(&reader->header.names);
    aff_buffer_free(&reader->text);
    aff_buffer_free(&reader->starts);
    aff_buffer_free(&reader->block);
}

aff_status aff_csv_blame(const aff_csv_reader *reader, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s:%" PRIu64 ": %s", reader->path, reader->row.line,
                    aff_error_message(error));
}

static aff_status refuse(const aff_csv_reader *reader, const char *cause, aff_error *error) {
    return aff_fail(error, AFF_BAD_INPUT, "%s:%" PRIu64 ": %s", reader->path, reader->row.line, cause);
}

uint64_t aff_csv_line_start(aff_csv_reader *reader, uint64_t offset) {
    if (offset <= reader->header.end)
        return reader->header.end;
    if (fseeko(reader->file, (off_t)offset - 1, SEEK_SET) != 0)
        return reader->size;
    for (int c; (c = getc_unlocked(reader->file)) != '\n' && c != EOF;)
        offset++;
    return AFF_MIN(offset, reader->size);
}

void aff_csv_seek(aff_csv_reader *reader, uint64_t begin, uint64_t end, uint64_t line) {
    csv_free(&reader->parser);
    csv_init(&reader->parser, 0);
    csv_set_delim(&reader->parser, (unsigned char)reader->header.separator);
    csv_set_blk_size(&reader->parser, BLOCK);
    reader->at = begin;
    reader->end = end;
    reader->line = line;
    reader->has_quotes = false;
}

/* Gives the bytes from the next one on. Unless the stretch ends first there are two or more, so that CR LF
 * and the start of a comment are seen whole. */
static aff_status peek(aff_csv_reader *reader, const char **bytes, size_t *count, aff_error *error) {
    aff_buffer *block = &reader->block;
    if (reader->at < reader->block_start ||
        AFF_MIN(reader->at + 2, reader->end) > reader->block_start + block->size) {
        const size_t size = AFF_MIN(reader->size - reader->at, BLOCK);
        reader->block_start = reader->at;
        if (!aff_buffer_scratch(block, size))
            return aff_out_of_memory(error, "a table");
        if (fseeko(reader->file, (off_t)reader->at, SEEK_SET) != 0 ||
            fread(block->bytes, 1, size, reader->file) != size) {
            block->size = 0;
            return aff_fail(error, AFF_BAD_INPUT, "%s: cannot read: %s", reader->path,
                            feof(reader->file) ? "it shrank while it was being read" : strerror(errno));
        }
    }
    *bytes = block->bytes + (reader->at - reader->block_start);
    *count = AFF_MIN(reader->block_start + block->size, reader->end) - reader->at;
    return AFF_OK;
}

/* Takes a line end, a tab, or else the text up to one. So the parser stops after each row, whose line is then
 * known. */
static aff_status take_piece(aff_csv_reader *reader, const char **bytes, size_t *size, aff_error *error) {
    size_t most = 0;
    AFF_TRY(peek(reader, bytes, &most, error));
    const char *text = *bytes, tab = reader->header.separator == ' ' ? '\t' : '\n';
    size_t length = 0;
    while (length < most && text[length] != '\n' && text[length] != '\r' && text[length] != tab)
        length++;
    if (length == 0) {
        length = 1 + (most > 1 && text[0] == '\r' && text[1] == '\n');
        reader->line += *text != '\t';
        *bytes = *text == '\t' ? " " : text;
    }
    reader->at += *size = length;
    return AFF_OK;
}

static void take_cell(void *cell, size_t length, void *context) {
    aff_csv_reader *reader = context;
    aff_csv_row *row = &reader->row;
    const char *text = length ? cell : "";
    if (length == 0 && reader->header.separator == ' ') {
        row->gaps++;
        return;
    }
    for (; length > 0 && (*text == ' ' || *text == '\t'); length--)
        text++;
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t'))
        length--;
    size_t *start = aff_buffer_extend(&reader->starts, sizeof *start);
    char *copy = aff_buffer_extend(&reader->text, length + 1);
    row->is_short_of_memory |= !start || !copy;
    if (!start || !copy)
        return;
    *start = (size_t)(copy - reader->text.bytes);
    *(char *)mempcpy(copy, text, length) = '\0';
    row->cells++;
    row->width = length ? row->cells : row->width;
}

static void end_row(int terminator, void *context) {
    (void)terminator;
    ((aff_csv_reader *)context)->row.is_complete = true;
}

static aff_status feed_piece(aff_csv_reader *reader, aff_error *error) {
    aff_csv_row *row = &reader->row;
    const char *bytes = NULL;
    size_t size = 0;
    AFF_TRY(take_piece(reader, &bytes, &size, error));
    if (row->bytes == 0)
        row->first_byte = *bytes;
    row->bytes += size;
    if (row->bytes > MOST_ROW_MIB << 20) {
        aff_error_set(error, AFF_BAD_INPUT, "a row may have at most %d MiB; is a quote left open?",
                      MOST_ROW_MIB);
        return aff_csv_blame(reader, error);
    }
    reader->has_quotes |= memchr(bytes, '"', size) != NULL;
    if (csv_parse(&reader->parser, bytes, size, take_cell, end_row, reader) == size)
        return AFF_OK;
    return csv_error(&reader->parser) == CSV_EPARSE ? refuse(reader, "a quote is not closed", error)
                                                    : aff_out_of_memory(error, "a table");
}

static void start_row(aff_csv_reader *reader, unsigned char options) {
    reader->row = (aff_csv_row){.line = reader->line};
    reader->text.size = reader->starts.size = 0;
    csv_set_opts(&reader->parser, CSV_REPALL_NL | options);
}

aff_status aff_csv_split_row(aff_csv_reader *reader, aff_error *error) {
    const uint64_t start = reader->at;
    start_row(reader, 0);
    while (!reader->row.is_complete && reader->at < reader->end && reader->line == reader->row.line)
        AFF_TRY(feed_piece(reader, error));
    /* A stray quote within a line is harmless, but one that is left open would hide the rows below it. */
    if (!reader->row.is_complete && reader->line > reader->row.line) {
        aff_csv_seek(reader, start, reader->end, reader->row.line);
        start_row(reader, CSV_STRICT);
        while (!reader->row.is_complete && reader->at < reader->end)
            AFF_TRY(feed_piece(reader, error));
    }
    if (!reader->row.is_complete) {
        csv_set_opts(&reader->parser, CSV_STRICT | CSV_STRICT_FINI);
        if (csv_fini(&reader->parser, take_cell, end_row, reader) != 0)
            return refuse(reader, "a quote is not closed", error);
    }
    return reader->row.is_short_of_memory ? aff_out_of_memory(error, "a table") : AFF_OK;
}

static aff_status skip_comments(aff_csv_reader *reader, aff_error *error) {
    while (reader->at < reader->end) {
        const char *bytes = NULL;
        size_t size = 0;
        AFF_TRY(peek(reader, &bytes, &size, error));
        if (bytes[0] != '#' || (size > 1 && !strchr(" \r\n", bytes[1])))
            break;
        for (const uint64_t line = reader->line; reader->line == line && reader->at < reader->end;)
            AFF_TRY(take_piece(reader, &bytes, &size, error));
    }
    return AFF_OK;
}

aff_status aff_csv_next_row(aff_csv_reader *reader, bool *found, aff_error *error) {
    *found = false;
    while (!*found && reader->at < reader->end) {
        AFF_TRY(skip_comments(reader, error));
        AFF_TRY(aff_csv_split_row(reader, error));
        *found = reader->row.width > 0;
    }
    return AFF_OK;
}

/* A line that starts with a number and has no quote is one row, so counting need not split it. */
static bool pass_plain_row(aff_csv_reader *reader) {
    const char *bytes = NULL, *end = NULL;
    size_t size = 0;
    if (reader->at >= reader->end || peek(reader, &bytes, &size, NULL) != AFF_OK ||
        (!isdigit((unsigned char)*bytes) && *bytes != '-') || !(end = memchr(bytes, '\n', size)))
        return false;
    const size_t length = (size_t)(end - bytes);
    if (memchr(bytes, '"', length) || memchr(bytes, '\r', length - 1))
        return false;
    reader->at += length + 1;
    reader->line++;
    return true;
}

uint64_t aff_csv_count_rows(aff_csv_reader *reader) {
    aff_error fault = {0};
    uint64_t rows = 0;
    for (bool found = true;
         found && (pass_plain_row(reader) || aff_csv_next_row(reader, &found, &fault) == AFF_OK);)
        rows += found;
    rows += fault.status != AFF_OK;
    aff_error_clear(&fault);
    return rows;
}

static aff_status check_width(const aff_csv_reader *reader, aff_error *error) {
    const aff_csv_header *header = &reader->header;
    const size_t width = reader->row.width;
    if (width > header->width)
        aff_error_set(error, AFF_BAD_INPUT, "the row has %zu cells, but the header has %zu; %s", width,
                      header->width,
                      header->separator == ',' ? "are there decimal commas?" : "give every column a name");
    else if (width < header->width && header->separator == ' ')
        aff_error_set(error, AFF_BAD_INPUT,
                      "the row has %zu of %zu cells, and between spaces there is no telling which is empty",
                      width, header->width);
    else
        return AFF_OK;
    return aff_csv_blame(reader, error);
}

/* Past the first column, "average" may as well be a particle's size. */
static bool is_total(const char *cell, size_t place) {
    static const char *const labels[] = {"total", "totals", "grand total", "subtotal",
                                         "sum",   "mean",   "average"};
    const size_t count = AFF_COUNT_OF(labels) - (place == 0 ? 0 : 2);
    for (size_t i = 0; isalpha((unsigned char)*cell) && i < count; i++) {
        const size_t length = strlen(labels[i]);
        if (strncasecmp(cell, labels[i], length) == 0 && cell[length + (cell[length] == ':')] == '\0')
            return true;
    }
    return false;
}

aff_status aff_csv_check_row(const aff_csv_reader *reader, const size_t *names, size_t name_count,
                             aff_error *error) {
    for (size_t place = 0; place < reader->row.width; place++) {
        const char *cell = aff_csv_cell(reader, place, NULL);
        bool is_label = is_total(cell, place);
        for (size_t i = 0; is_label && i < name_count; i++)
            is_label = names[i] != place;
        if (is_label) {
            aff_error_set(
                error, AFF_BAD_INPUT,
                "'%s' marks a row that sums up the others: delete the row, or if it is data, that word",
                cell);
            return aff_csv_blame(reader, error);
        }
    }
    return check_width(reader, error);
}

const char *aff_csv_cell(const aff_csv_reader *reader, size_t place, size_t *length) {
    const size_t *starts = (const size_t *)reader->starts.bytes, cells = reader->row.cells;
    if (length)
        *length = place < cells
                      ? (place + 1 < cells ? starts[place + 1] : reader->text.size) - starts[place] - 1
                      : 0;
    return place < cells ? reader->text.bytes + starts[place] : "";
}
