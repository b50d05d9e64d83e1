/* Reads a selection file: ours, a typed list of ids, or a table with an `id` column. */
#include "selection/file.h"

#include "core/number.h"
#include "core/text.h"
#include "selection/table.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DIGITS "0123456789"
#define SEPARATORS " \t\"',;[]"
#define NO_BREAK_SPACE "\xC2\xA0"
#define TABLE_ADVICE                                                                                         \
    "head the column of ids with 'id' and part the columns by commas, or put one id on each line"

typedef struct reader {
    aff_selection_file *file;
    size_t line;
    size_t first_title, numeric_title, first_row; /* line numbers, or 0 */
    size_t comment_words;                         /* of the last comment above the ids */
    size_t rows, width;                           /* the lines of a list, and the ids on the first */
    bool is_free_form; /* brackets or uneven lines show that the list is no table */
    bool is_ours;
    bool has_header; /* a line above the ids says only `id` */
} reader;

static char *trim(char *text, const char *padding) {
    text += strspn(text, padding);
    for (size_t end = strlen(text); end && strchr(padding, text[end - 1]);)
        text[--end] = '\0';
    return text;
}

static bool looks_like_thousands(const char *text) {
    size_t lead = strspn(text, DIGITS);
    const char *rest = text + lead;
    while (*rest == ',' && strspn(rest + 1, DIGITS) == 3)
        rest += 4;
    return lead >= 1 && lead <= 3 && rest > text + lead && !*rest;
}

static aff_status read_list(char *text, aff_ids *ids, aff_error *error) {
    if (looks_like_thousands(text))
        return aff_fail(error, AFF_BAD_INPUT,
                        "'%s' may be one id or several: drop the commas, or put a space after each", text);
    char *rest = NULL;
    for (char *word = strtok_r(text, SEPARATORS, &rest); word && *word != '#';
         word = strtok_r(NULL, SEPARATORS, &rest))
        AFF_TRY(aff_selection_push_id(ids, word, error));
    return AFF_OK;
}

static size_t count_words(const char *text) {
    size_t words = 0;
    for (; *(text += strspn(text, SEPARATORS "#")); text += strcspn(text, SEPARATORS "#"))
        words++;
    return words;
}

/* A line of a list that we did not write may be a row of a table whose other columns are not ids. */
static aff_status read_foreign_list(reader *from, char *line, aff_error *error) {
    aff_ids *ids = &from->file->selection.selected;
    size_t before = ids->count;
    from->is_free_form |= strchr(line, '[') != NULL;
    AFF_TRY(read_list(trim(line, SEPARATORS), ids, error));
    size_t width = ids->count - before;
    for (size_t i = before; i < ids->count; i++)
        if (!ids->at[i])
            return aff_fail(error, AFF_BAD_INPUT,
                            "no afflate has the id 0, so this may be a table's index: " TABLE_ADVICE);
    if (!from->rows++) {
        from->first_row = from->line;
        from->width = width;
    }
    from->is_free_form |= width != from->width;
    if (width > 1 && from->first_title && !from->has_header)
        return aff_fail(error, AFF_BAD_INPUT,
                        "line %zu may head a table, but names no id column: " TABLE_ADVICE,
                        from->first_title);
    return AFF_OK;
}

static aff_status keep_note(const reader *from, const char *text, aff_error *error) {
    bool is_part = strncmp(text, AFF_SELECTION_PART_MARK, strlen(AFF_SELECTION_PART_MARK)) == 0;
    aff_buffer *notes = is_part ? &from->file->parts : &from->file->notes;
    bool is_kept = (*text == '#' || aff_buffer_append(notes, "# ", 2)) &&
                   aff_buffer_append(notes, text, strlen(text)) && aff_buffer_append(notes, "\n", 1);
    return is_kept ? AFF_OK : aff_out_of_memory(error, "a selection's comments");
}

/* Words above the first id are the header if they say `id`, and a title otherwise. */
static aff_status read_heading(reader *from, char *row, aff_error *error) {
    const size_t notes_before = from->file->notes.size;
    AFF_TRY(keep_note(from, row, error));
    if (aff_selection_names_ids(trim(row, SEPARATORS))) {
        from->has_header = true;
        from->file->notes.size = notes_before;
        return AFF_OK;
    }
    if (!from->first_title)
        from->first_title = from->line;
    if (strpbrk(row, DIGITS) && !from->numeric_title)
        from->numeric_title = from->line;
    return AFF_OK;
}

static aff_status read_comment(reader *from, char *text, aff_error *error) {
    size_t length = strlen(AFF_SELECTION_HISTORY_MARK);
    if (strncmp(text, AFF_SELECTION_HISTORY_MARK, length) == 0)
        return read_list(text + length, &from->file->selection.history, error);
    if (!from->rows)
        from->comment_words = count_words(text);
    length = strlen(AFF_SELECTION_VERSION_MARK);
    if (strncmp(text, AFF_SELECTION_VERSION_MARK, length) != 0)
        return keep_note(from, text, error);
    from->is_ours = true;
    uint64_t version = 0;
    const char *word = trim(text + length, SEPARATORS);
    if (!aff_number_parse_whole(word, &version) || version != AFF_SELECTION_VERSION)
        return aff_fail(error, AFF_BAD_INPUT,
                        "the selection file has version '%s', but this program reads version %d", word,
                        AFF_SELECTION_VERSION);
    return AFF_OK;
}

/* Only at a line's ends, since between digits they may mark thousands. */
static void blank_no_break_spaces(char *line) {
    for (char *at = line; strncmp(at += strspn(at, SEPARATORS), NO_BREAK_SPACE, 2) == 0;)
        memset(at, ' ', 2);
    for (size_t end = strlen(line); end >= 2; end--) {
        if (strncmp(line + end - 2, NO_BREAK_SPACE, 2) == 0)
            memset(line + end - 2, ' ', 2);
        if (!strchr(SEPARATORS, line[end - 1]))
            break;
    }
}

static aff_status read_line(reader *from, char *line, aff_error *error) {
    blank_no_break_spaces(line);
    char *start = line + strspn(line, SEPARATORS);
    if (!*start)
        return AFF_OK;
    if (*start == '#')
        return read_comment(from, start, error);
    aff_ids *selected = &from->file->selection.selected;
    if (!selected->count && !from->is_ours && !from->has_header && !strchr(DIGITS "+-.", *start))
        return read_heading(from, line, error);
    return from->is_ours ? read_list(trim(start, SEPARATORS), selected, error)
                         : read_foreign_list(from, line, error);
}

/* What only the whole file shows. Sets `line` to the one at fault. */
static aff_status check_whole(reader *from, aff_error *error) {
    if (from->first_title && !from->has_header && !from->file->selection.selected.count) {
        from->line = from->first_title;
        return aff_fail(error, AFF_BAD_INPUT, "this is not a selection: it has words, but no ids");
    }
    if (from->numeric_title && !from->has_header) {
        from->line = from->numeric_title;
        return aff_fail(
            error, AFF_BAD_INPUT,
            "this may be a title or a damaged id: start a title with '#', or leave only the digits");
    }
    if (from->width > 1 && !from->is_free_form && (from->rows > 1 || from->comment_words == from->width)) {
        from->line = from->first_row;
        return aff_fail(error, AFF_BAD_INPUT, "these may be ids or a table's %zu columns: " TABLE_ADVICE,
                        from->width);
    }
    return AFF_OK;
}

/* Whole, since it may be a pipe and is tried as a table first. Stops at the first byte that no text holds. */
static aff_status read_text(FILE *stream, aff_buffer *text, size_t *line, aff_error *error) {
    for (int byte, last = 0; (byte = getc_unlocked(stream)) != EOF; last = byte) {
        if (byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n')
            return aff_fail(error, AFF_BAD_INPUT, "this is not a list of ids in plain text (ASCII or UTF-8)");
        *line += byte == '\r' || (byte == '\n' && last != '\r');
        char *end = aff_buffer_extend(text, 1);
        if (!end)
            return aff_out_of_memory(error, "a selection");
        *end = (char)byte;
    }
    if (ferror(stream))
        return aff_fail(error, AFF_BAD_INPUT, "cannot read: %s", strerror(errno));
    return aff_buffer_append(text, "", 1) ? AFF_OK : aff_out_of_memory(error, "a selection");
}

/* Lines end in LF, CR LF or CR. */
static aff_status read_lines(reader *from, char *text, aff_error *error) {
    text += aff_after(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    for (from->line = 1; *text; from->line++) {
        char *line = text, *end = text + strcspn(text, "\r\n");
        text = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        AFF_TRY(read_line(from, line, error));
    }
    return check_whole(from, error);
}

static aff_status blame(const char *path, const reader *from, aff_status status, aff_error *error) {
    return status == AFF_OK
               ? AFF_OK
               : aff_fail(error, status, "%s:%zu: %s", path, from->line, aff_error_message(error));
}

static aff_status read_stream(const char *path, FILE *stream, aff_selection_file *file, aff_error *error) {
    reader from = {.file = file, .line = 1};
    aff_buffer text = {0};
    aff_status status = blame(path, &from, read_text(stream, &text, &from.line, error), error);
    if (status == AFF_OK && !aff_after(text.bytes, AFF_SELECTION_VERSION_MARK))
        status = aff_selection_read_table(path, text.bytes, &file->selection.selected,
                                          &file->has_other_columns, error);
    if (status == AFF_OK && !file->has_other_columns)
        status = blame(path, &from, read_lines(&from, text.bytes, error), error);
    aff_buffer_free(&text);
    aff_ids_make_set(&file->selection.selected);
    return status;
}

aff_status aff_selection_file_read(const char *path, aff_selection_file *file, aff_error *error) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return aff_fail(error, AFF_BAD_INPUT, "%s: cannot open the selection: %s", path, strerror(errno));
    const aff_status status = read_stream(path, stream, file, error);
    fclose(stream);
    return status;
}

aff_status aff_selection_file_open(const char *path, aff_selection_file *file, aff_error *error) {
    return access(path, F_OK) != 0 && errno == ENOENT ? AFF_OK : aff_selection_file_read(path, file, error);
}

void aff_selection_file_free(aff_selection_file *file) {
    aff_selection_clear(&file->selection);
    aff_buffer_free(&file->notes);
    aff_buffer_free(&file->parts);
}

aff_status aff_selection_load(const char *path, aff_selection **selection, aff_error *error) {
    aff_selection_file file = {0};
    *selection = NULL;
    aff_status status = aff_selection_file_read(path, &file, error);
    if (status == AFF_OK)
        status = aff_selection_create(selection, error);
    if (status == AFF_OK) {
        **selection = file.selection;
        file.selection = (aff_selection){0};
    }
    aff_selection_file_free(&file);
    return status;
}
