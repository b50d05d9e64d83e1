#include "run/trips.h"

#include "core/csv.h"
#include "core/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 20 };

/* A large run ends thousands of journeys a tick, so each name is quoted only once. */
static bool make_cells(aff_trip_rows *rows, const aff_settings *settings, const aff_attachment *addresses) {
    const size_t populations = settings->population_count, count = populations + addresses->rows;
    aff_text_stream cells;
    rows->starts = calloc(count + 1, sizeof *rows->starts);
    FILE *stream = rows->starts ? aff_text_open(&cells) : NULL;
    if (!stream)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *text = i < populations
                               ? settings->populations[i].name
                               : (const char *)addresses->values + (i - populations) * addresses->width;
        aff_csv_print_text(stream, text, i < populations ? strlen(text) : strnlen(text, addresses->width));
        fputc(',', stream);
        rows->starts[i + 1] = (size_t)ftell(stream);
    }
    return (rows->cells = aff_text_close(&cells)) != NULL;
}

static bool add_cell(aff_trip_rows *rows, size_t cell) {
    return aff_buffer_append(&rows->text, rows->cells + rows->starts[cell],
                             rows->starts[cell + 1] - rows->starts[cell]);
}

static bool add_number(aff_trip_rows *rows, uint64_t number, char after) {
    char digits[MOST_DIGITS + 2];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64 "%c", number, after);
    return aff_buffer_append(&rows->text, digits, (size_t)length);
}

aff_status aff_trip_rows_make(aff_trip_rows *rows, const aff_settings *settings, const aff_sim_graph *graph,
                              uint64_t tick, aff_error *error) {
    const aff_attachment *addresses = aff_sim_graph_addresses(graph);
    const size_t first_address = settings->population_count;
    size_t count;
    const aff_trip *trips = aff_sim_graph_trips(graph, &count);
    bool has_room = rows->cells || make_cells(rows, settings, addresses);
    rows->text.size = 0;
    for (size_t i = 0; has_room && i < count; i++) {
        const aff_trip *trip = &trips[i];
        has_room = add_number(rows, trip->id, ',') && add_cell(rows, trip->population) &&
                   (trip->from < addresses->rows ? add_cell(rows, first_address + trip->from)
                                                 : aff_buffer_append(&rows->text, ",", 1)) &&
                   add_cell(rows, first_address + trip->to) && add_number(rows, trip->departure, ',') &&
                   add_number(rows, tick, '\n');
    }
    return has_room ? AFF_OK : aff_out_of_memory(error, "the trips");
}

void aff_trip_rows_free(aff_trip_rows *rows) {
    free(rows->cells);
    free(rows->starts);
    aff_buffer_free(&rows->text);
}

/* An address may hold line breaks, so a row ends only outside quotes. Its last digits are its arrival. */
off_t aff_trips_read_through(FILE *file, uint64_t tick, uint64_t *count) {
    off_t end = ftello(file), at = end;
    bool is_quoted = false;
    uint64_t number = 0;
    *count = 0;
    for (int c; (c = getc_unlocked(file)) != EOF;) {
        at++;
        is_quoted ^= c == '"';
        if (c == '\n' && !is_quoted) {
            if (number > tick)
                break;
            *count += number > 0;
            end = at;
        }
        number = isdigit(c) ? 10 * number + (uint64_t)(c - '0') : 0;
    }
    return end;
}
