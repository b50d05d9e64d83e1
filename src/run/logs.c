#include "run/logs.h"

#include "core/csv.h"
#include "core/number.h"
#include "core/text.h"
#include "sim/logs.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

char *aff_log_path(const aff_folder *folder, const char *name) {
    return aff_format_text("%s/%s.csv", folder->paths[AFF_FILE_LOGS], name);
}

char *aff_log_header(const aff_settings *settings, const aff_formula_log *log) {
    aff_buffer header = {0};
    const char *start = settings->units.has_dt ? "tick,time,id" : "tick,id";
    bool has_room = aff_buffer_append_text(&header, start);
    for (size_t k = 1; k < log->program->output_count; k++) {
        const char *name = log->program->outputs[k].name;
        k += log->program->outputs[k].quantity == AFF_QUANTITY_ID ? AFF_ID_PARTS - 1 : 0;
        has_room &= aff_buffer_append(&header, ",", 1) && aff_buffer_append_text(&header, name);
    }
    if (!has_room || !aff_buffer_append(&header, "\n", sizeof "\n"))
        aff_buffer_free(&header);
    return header.bytes;
}

/* Returns how many of the values it took. */
static size_t print_cell(FILE *out, const aff_settings *settings, const aff_program_output *column,
                         const float *values) {
    const float value = *values;
    fputc(',', out);
    if (column->quantity == AFF_QUANTITY_ID) {
        fprintf(out, "%" PRIu64, aff_id_of_parts(values[0], values[1], values[2]));
        return AFF_ID_PARTS;
    }
    if (column->quantity == AFF_QUANTITY_POPULATION) {
        const char *name = value == AFF_NO_POPULATION ? "" : settings->populations[(size_t)value].name;
        aff_csv_print_text(out, name, strlen(name));
    } else {
        /* Nine digits give any float back. A NaN's sign depends on the processor. */
        fprintf(out, "%.9g", isnan(value) ? (double)NAN : (double)value);
    }
    return 1;
}

void aff_log_print(FILE *out, const aff_settings *settings, const aff_formula_log *log, uint64_t tick,
                   const char *events, size_t count) {
    const bool has_time = settings->units.has_dt;
    const aff_reals time = aff_reals_text(&(double){(double)tick * settings->units.dt}, has_time, "");
    for (size_t i = 0; i < count; i++) {
        const aff_log_event *event = (const aff_log_event *)(events + i * aff_log_event_size(log));
        fprintf(out, "%" PRIu64 ",%s%s%" PRIu64, tick, time.text, has_time ? "," : "", event->id);
        for (size_t k = 1; k < log->program->output_count;)
            k += print_cell(out, settings, &log->program->outputs[k], &event->columns[k - 1]);
        fputc('\n', out);
    }
}
