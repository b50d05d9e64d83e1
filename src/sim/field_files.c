#include "sim/field_files.h"

#include "domain/fields.h"
#include "mesh/frames.h"
#include "sim/inputs.h"
#include "store/mesh_file.h"

#include <inttypes.h>
#include <math.h>

/* Collective. Whether a branch takes the field from its snapshot. */
static aff_status find_source(const aff_settings *settings, aff_start *start, const aff_region_field *row,
                              bool *is_carried, aff_error *error) {
    bool is_another = false;
    *is_carried = row->frames == 0 && aff_start_has_field(start, row);
    if (*is_carried && row->file)
        AFF_TRY(aff_field_file_is_another(settings, start, row->keys, &is_another, error));
    *is_carried &= !is_another;
    return AFF_OK;
}

aff_status aff_field_files_check(const aff_ranks *ranks, const aff_settings *settings, const aff_model *model,
                                 aff_start *start, aff_error *error) {
    for (const aff_region_field *row = model->fields; row < model->fields + model->field_count; row++) {
        bool is_carried;
        AFF_TRY(find_source(settings, start, row, &is_carried, error));
        if (!row->file || row->frames > 0 || is_carried)
            continue;
        aff_mesh_file *file = NULL;
        aff_status status =
            ranks->rank == 0 ? aff_mesh_file_open(row, &settings->space, &file, error) : AFF_OK;
        if (file)
            status = aff_mesh_file_check(file, error);
        aff_mesh_file_close(file);
        AFF_TRY(aff_ranks_agree(ranks, status, error));
    }
    return AFF_OK;
}

static aff_status read_file(aff_domain *domain, const aff_space *space, int field, aff_error *error) {
    aff_mesh_file *file = NULL;
    aff_status status = aff_mesh_file_open(&domain->model->fields[field], space, &file, error);
    if (status == AFF_OK)
        status = aff_fields_fill(domain, field, 0, aff_mesh_file_read, file, error);
    aff_mesh_file_close(file);
    return aff_ranks_agree(domain->ranks, status, error);
}

aff_status aff_field_files_read(aff_domain *domain, const aff_settings *settings, aff_start *start,
                                aff_error *error) {
    bool is_carried = false;
    for (int field = 0; field < domain->model->field_count; field++) {
        const aff_region_field *row = &domain->model->fields[field];
        /* A remainder goes with the field before it. */
        if (row->kind != AFF_REMAINDER || is_carried)
            AFF_TRY(find_source(settings, start, row, &is_carried, error));
        if (is_carried)
            AFF_TRY(aff_start_load_field(start, domain, field, error));
        else if (row->file && row->frames == 0)
            AFF_TRY(read_file(domain, &settings->space, field, error));
    }
    return AFF_OK;
}

typedef struct frame_file {
    const aff_region_field *row;
    aff_mesh_file *file;
    double held[2]; /* the frames in the even and the odd row, as aff_frames_passed counts them */
} frame_file;

struct aff_field_frames {
    double dt;
    int count;
    frame_file all[AFF_FORMULA_MAX_FIELDS];
};

static aff_status check_lasts(const frame_file *source, double dt, uint64_t tick, aff_error *error) {
    const aff_formula_field *keys = source->row->keys;
    const uint64_t length = aff_mesh_file_frames(source->file);
    const double passed = aff_frames_passed(keys, dt, tick);
    if (keys->repeats && passed > 0x1p52)
        return aff_fail(error, AFF_BAD_INPUT,
                        "%s: frame_time is too short: tick %" PRIu64
                        " is %.3g frames on, and at most 2^52 can be counted",
                        keys->place, tick, passed);
    if (keys->repeats || passed <= (double)(length - 1))
        return AFF_OK;
    return aff_fail(error, AFF_BAD_INPUT,
                    "%s %s: the run would outlast its frames: the last of %" PRIu64
                    " is at time %.9g, and tick %" PRIu64 " at %.9g; lower run.ticks, or set repeat = yes",
                    source->row->name, keys->file, length, (double)(length - 1) * keys->frame_time, tick,
                    (double)tick * dt);
}

/* Ranks take the frames in order, so the first fault is reported on any number of them. */
static aff_status check_frames(const aff_ranks *ranks, const frame_file *source, double dt,
                               uint64_t first_tick, uint64_t last_tick, aff_error *error) {
    AFF_TRY(check_lasts(source, dt, last_tick, error));
    const uint64_t length = aff_mesh_file_frames(source->file),
                   first = (uint64_t)aff_frames_passed(source->row->keys, dt, first_tick),
                   count = AFF_MIN((uint64_t)ceil(aff_frames_passed(source->row->keys, dt, last_tick)) -
                                       first + 1,
                                   length);
    const aff_part own = aff_own_part(ranks, count);
    for (uint64_t i = own.first; i < own.end; i++) {
        aff_mesh_file_turn_to(source->file, (first + i) % length);
        AFF_TRY(aff_mesh_file_check(source->file, error));
    }
    return AFF_OK;
}

aff_status aff_field_frames_open(const aff_ranks *ranks, const aff_settings *settings, const aff_model *model,
                                 uint64_t tick, aff_field_frames **frames, aff_error *error) {
    aff_field_frames *self = *frames = calloc(1, sizeof *self);
    AFF_TRY(aff_all_have_room(ranks, self, "the fields", error));
    self->dt = model->dt;
    for (const aff_region_field *row = model->fields; row < model->fields + model->field_count; row++) {
        if (row->frames == 0)
            continue;
        frame_file *next = &self->all[self->count++];
        *next = (frame_file){row, .held = {-1, -1}};
        aff_status status = aff_mesh_file_open(row, &settings->space, &next->file, error);
        if (status == AFF_OK)
            status = check_frames(ranks, next, self->dt, tick, AFF_MAX(settings->ticks, tick), error);
        AFF_TRY(aff_ranks_agree(ranks, status, error));
    }
    return AFF_OK;
}

void aff_field_frames_close(aff_field_frames *frames) {
    for (int i = 0; frames && i < frames->count; i++)
        aff_mesh_file_close(frames->all[i].file);
    free(frames);
}

/* A tile that has come from another rank has no frames. */
static aff_status load_frame(frame_file *source, const aff_domain *domain, double frame, aff_error *error) {
    const int parity = fmod(frame, 2) == 1, row = source->row->frames + parity;
    aff_mesh_file_turn_to(source->file, (uint64_t)frame % aff_mesh_file_frames(source->file));
    for (aff_tile *tile = domain->tiles; tile < domain->tiles + domain->tile_count; tile++)
        if (source->held[parity] != frame || !tile->fields[row].now)
            AFF_TRY(aff_fields_fill_tile(domain, tile, row, 0, aff_mesh_file_read, source->file, error));
    source->held[parity] = frame;
    return AFF_OK;
}

aff_status aff_field_frames_load(aff_field_frames *frames, const aff_domain *domain, uint64_t tick,
                                 aff_status status, aff_error *error) {
    AFF_TRY(status);
    for (frame_file *each = frames->all; each < frames->all + frames->count; each++) {
        const double passed = aff_frames_passed(each->row->keys, frames->dt, tick);
        AFF_TRY(check_lasts(each, frames->dt, tick, error));
        AFF_TRY(load_frame(each, domain, floor(passed), error));
        AFF_TRY(load_frame(each, domain, ceil(passed), error));
    }
    return AFF_OK;
}
