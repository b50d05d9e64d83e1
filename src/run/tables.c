#include "run/tables.h"

#include "core/csv.h"
#include "core/files.h"
#include "core/number.h"
#include "core/text.h"
#include "formula/formulas.h"
#include "run/event_files.h"
#include "run/logs.h"
#include "sim/logs.h"
#include "sim/stats_row.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The event tables start here, with or without trips.csv. */
enum { TRIPS = AFF_TABLES - 1 };

typedef struct tick_rows {
    const aff_settings *settings;
    const aff_counters *counters;
    const aff_statistics *statistics;
} tick_rows;

static void print_number(FILE *stream, double number) {
    fputc(',', stream);
    /* A NaN's sign depends on the processor. */
    aff_number_write_real(stream, isnan(number) ? fabs(number) : number);
}

static size_t observed_columns(const aff_settings *settings) {
    return settings->formulas && settings->formulas->observe ? settings->formulas->observe->output_count : 0;
}

static void begin_row(FILE *stream, const tick_rows *rows) {
    fprintf(stream, "%" PRIu64, rows->counters->tick);
    if (rows->settings->units.has_dt)
        print_number(stream, (double)rows->counters->tick * rows->settings->units.dt);
    fputc(',', stream);
}

/* Ends the row of a population. */
static void print_observed(FILE *stream, const tick_rows *rows, size_t row) {
    const size_t columns = observed_columns(rows->settings);
    for (size_t column = 0; column < columns; column++)
        print_number(stream, ((const double *)rows->statistics->observed.bytes)[row * columns + column]);
    fputc('\n', stream);
}

static void print_stats(FILE *stream, const tick_rows *rows) {
    aff_stats_column column;
    for (size_t i = 0; (column = aff_stats_column_at(rows->settings, i)).name; i++) {
        const double value = aff_stats_value(rows->settings, rows->counters, rows->statistics, i);
        if (column.is_whole)
            fprintf(stream, "%s%" PRIu64, i ? "," : "", (uint64_t)value);
        else
            print_number(stream, value);
    }
    fputc('\n', stream);
}

static void print_populations(FILE *stream, const tick_rows *rows) {
    for (size_t i = 0; i < rows->settings->population_count; i++) {
        const aff_population_statistics *population = &rows->statistics->populations[i];
        const char *name = rows->settings->populations[i].name;
        begin_row(stream, rows);
        aff_csv_print_text(stream, name, strlen(name));
        fprintf(stream, ",%" PRIu64, population->count);
        print_number(stream, population->mean_speed);
        print_number(stream, population->order);
        for (int axis = 0; axis < 3; axis++)
            print_number(stream, population->centre[axis]);
        print_observed(stream, rows, i);
    }
}

static const struct table_kind {
    aff_file file;
    const char *header; /* without the columns of begin_row */
    void (*print)(FILE *stream, const tick_rows *rows);
} kinds[AFF_TABLES] = {
    {AFF_FILE_STATS, NULL, print_stats},
    {AFF_FILE_POPULATIONS, "name,count,mean_speed,order,x,y,z", print_populations},
    [TRIPS] = {AFF_FILE_TRIPS, AFF_TRIPS_HEADER, NULL},
};

static bool add_column(aff_buffer *header, const char *name) {
    return aff_buffer_append(header, ",", header->size > 0) && aff_buffer_append_text(header, name);
}

/* For the caller to free. NULL when memory is short. */
static char *make_header(const struct table_kind *kind, const aff_settings *settings) {
    aff_buffer header = {0};
    const char *start = kind == &kinds[TRIPS] ? "" : settings->units.has_dt ? "tick,time," : "tick,";
    bool has_room = !kind->header ||
                    (aff_buffer_append_text(&header, start) && aff_buffer_append_text(&header, kind->header));
    for (size_t i = 0; kind->file == AFF_FILE_STATS && aff_stats_column_at(settings, i).name; i++)
        has_room &= add_column(&header, aff_stats_column_at(settings, i).name);
    for (size_t column = 0; kind->file == AFF_FILE_POPULATIONS && column < observed_columns(settings);
         column++)
        has_room &= add_column(&header, settings->formulas->observe->outputs[column].name);
    if (!has_room || !aff_buffer_append(&header, "\n", sizeof "\n"))
        aff_buffer_free(&header);
    return header.bytes;
}

aff_status aff_tables_init(aff_tables *tables, const aff_folder *folder, const aff_settings *settings,
                           aff_error *error) {
    tables->first_log = settings->output.trips ? AFF_TABLES : TRIPS;
    tables->count = tables->first_log + (settings->formulas ? settings->formulas->log_count : 0);
    for (int i = 0; i < tables->count; i++) {
        struct aff_table *table = &tables->files[i];
        if (i < tables->first_log) {
            table->path = strdup(folder->paths[kinds[i].file]);
            table->header = make_header(&kinds[i], settings);
        } else {
            const aff_formula_log *log = &settings->formulas->logs[i - tables->first_log];
            table->path = aff_log_path(folder, log->section->name);
            table->header = aff_log_header(settings, log);
        }
        if (!table->path || !table->header)
            return aff_out_of_memory(error, "statistics");
    }
    return AFF_OK;
}

static bool holds_trips(const aff_tables *tables, int index) {
    return index == TRIPS && index < tables->first_log;
}

aff_status aff_tables_check_room(const aff_tables *tables, const aff_folder *folder, aff_error *error) {
    const char *logs = folder->paths[AFF_FILE_LOGS];
    struct stat about;
    if (tables->count > tables->first_log && lstat(logs, &about) == 0 &&
        (stat(logs, &about) != 0 || !S_ISDIR(about.st_mode)))
        return aff_fail(error, AFF_BAD_INPUT, "%s is not a folder, but the logs go there; move it away",
                        logs);
    for (int i = TRIPS; i < tables->count; i++)
        AFF_TRY(aff_event_table_check_room(tables->files[i].path, holds_trips(tables, i), error));
    return AFF_OK;
}

/* The length of the header and the whole rows before `tick`; 0 with no whole header, -1 for another one. */
static off_t length_before(FILE *file, const char *header, bool is_trips, uint64_t tick, uint64_t *rows) {
    char *line = NULL;
    size_t capacity = 0;
    ssize_t length = getline(&line, &capacity, file);
    bool is_ours = length <= 0 || strncmp(line, header, (size_t)length) == 0;
    off_t kept = !is_ours ? -1 : length == (ssize_t)strlen(header) ? length : 0;
    if (kept > 0 && is_trips)
        kept = aff_trips_read_through(file, tick, rows);
    while (kept > 0 && !is_trips && (length = getline(&line, &capacity, file)) > 0 &&
           line[length - 1] == '\n') {
        if (!isdigit((unsigned char)line[0]))
            continue;
        if (strtoull(line, NULL, 10) >= tick)
            break;
        kept = ftello(file);
        ++*rows;
    }
    free(line);
    return kept;
}

static aff_status read_before(aff_tables *tables, int index, uint64_t tick, aff_error *error) {
    struct aff_table *table = &tables->files[index];
    table->is_read = true;
    FILE *file = fopen(table->path, "re");
    if (!file)
        return errno == ENOENT ? AFF_OK : aff_file_failure(error, "read", table->path);
    table->length = length_before(file, table->header, holds_trips(tables, index), tick, &table->rows);
    const aff_status status = ferror(file) ? aff_file_failure(error, "read", table->path) : AFF_OK;
    fclose(file);
    return status;
}

aff_status aff_tables_keep_before(aff_tables *tables, uint64_t tick, aff_error *error) {
    for (int i = 0; i < tables->count; i++) {
        const struct aff_table *table = &tables->files[i];
        AFF_TRY(read_before(tables, i, tick, error));
        if (table->length < 0)
            return aff_fail(error, AFF_BAD_INPUT,
                            "%s:1: not the header that the run wrote, so another program has saved the file; "
                            "restore it, or move it away to start a new table",
                            table->path);
        if (table->length == 0)
            fprintf(stderr, "afflate: warning: %s is gone, so a new one starts at tick %" PRIu64 "\n",
                    table->path, tick);
    }
    return AFF_OK;
}

void aff_tables_warn_of_lost_events(aff_tables *tables, const char *checkpoint) {
    if (tables->count == TRIPS)
        return;
    aff_snapshot snapshot;
    uint64_t written[AFF_COUNT_OF(tables->files)] = {0};
    const bool is_known = aff_snapshot_open(&snapshot, checkpoint, NULL) == AFF_OK &&
                          aff_sim_graph_read_trip_count(&snapshot, &written[TRIPS], NULL) == AFF_OK &&
                          aff_logs_read_counts(&snapshot, &written[tables->first_log], NULL) == AFF_OK;
    const uint64_t tick = snapshot.counters.tick;
    aff_snapshot_close(&snapshot);
    for (int i = TRIPS; is_known && i < tables->count; i++) {
        const struct aff_table *table = &tables->files[i];
        if (!table->is_read)
            read_before(tables, i, tick, NULL);
        if (table->rows < written[i])
            fprintf(stderr,
                    "afflate: warning: %s lacks %" PRIu64 " of the %" PRIu64 " %s tick %" PRIu64
                    ", and --resume does not restore them\n",
                    table->path, written[i] - table->rows, written[i],
                    holds_trips(tables, i) ? "trips that ended by" : "rows before", tick);
    }
}

static aff_status cut_to_length(const struct aff_table *table, aff_error *error) {
    return ftruncate(table->descriptor, table->length) == 0 ? AFF_OK
                                                            : aff_file_failure(error, "write", table->path);
}

static aff_status append(struct aff_table *table, const char *text, size_t length, aff_error *error) {
    if (aff_file_write(table->descriptor, text, length)) {
        table->length += (off_t)length;
        return AFF_OK;
    }
    aff_status status = aff_file_failure(error, "write", table->path);
    cut_to_length(table, NULL);
    return status;
}

aff_status aff_tables_open(aff_tables *tables, const aff_folder *folder, aff_error *error) {
    const bool has_logs = tables->count > tables->first_log;
    if (has_logs)
        AFF_TRY(aff_directory_make(folder->paths[AFF_FILE_LOGS], error));
    for (int i = 0; i < tables->count; i++) {
        struct aff_table *table = &tables->files[i];
        const char *path = table->path;
        /* Removed and not truncated, in case it is a link to a file of the user's. */
        if (table->length == 0)
            AFF_TRY(aff_file_remove(path, error));
        table->descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
        if (table->descriptor < 0)
            return aff_file_failure(error, "write", path);
        table->is_open = true;
        AFF_TRY(table->length > 0 ? cut_to_length(table, error)
                                  : append(table, table->header, strlen(table->header), error));
    }
    if (has_logs)
        aff_path_sync(folder->paths[AFF_FILE_LOGS]);
    if (!folder->is_unsynced)
        aff_path_sync(folder->directory);
    return AFF_OK;
}

/* Closes the stream. */
static aff_status append_stream(struct aff_table *table, aff_text_stream *stream, aff_error *error) {
    AFF_SCOPED(aff_free_text) char *text = aff_text_close(stream);
    return text ? append(table, text, stream->size, error) : aff_out_of_memory(error, table->path);
}

aff_status aff_tables_append(aff_tables *tables, const aff_settings *settings, const aff_counters *counters,
                             const aff_statistics *statistics, aff_error *error) {
    const tick_rows rows = {settings, counters, statistics};
    for (int i = 0; i < TRIPS; i++) {
        aff_text_stream stream;
        if (aff_text_open(&stream))
            kinds[i].print(stream.out, &rows);
        AFF_TRY(append_stream(&tables->files[i], &stream, error));
    }
    return AFF_OK;
}

aff_status aff_tables_append_trips(aff_tables *tables, const aff_settings *settings,
                                   const aff_sim_graph *graph, uint64_t tick, aff_error *error) {
    AFF_TRY(aff_trip_rows_make(&tables->trips, settings, graph, tick, error));
    return append(&tables->files[TRIPS], tables->trips.text.bytes, tables->trips.text.size, error);
}

aff_status aff_tables_append_log(aff_tables *tables, const aff_settings *settings, int log, uint64_t tick,
                                 const char *events, size_t count, aff_error *error) {
    aff_text_stream stream;
    if (aff_text_open(&stream))
        aff_log_print(stream.out, settings, &settings->formulas->logs[log], tick, events, count);
    return append_stream(&tables->files[tables->first_log + log], &stream, error);
}

aff_status aff_tables_sync(const aff_tables *tables, aff_error *error) {
    for (int i = 0; i < tables->count; i++)
        if (fsync(tables->files[i].descriptor) != 0)
            return aff_file_failure(error, "write", tables->files[i].path);
    return AFF_OK;
}

void aff_tables_close(aff_tables *tables) {
    for (int i = 0; i < tables->count; i++) {
        if (tables->files[i].is_open)
            close(tables->files[i].descriptor);
        free(tables->files[i].path);
        free(tables->files[i].header);
    }
    aff_trip_rows_free(&tables->trips);
    *tables = (aff_tables){0};
}
