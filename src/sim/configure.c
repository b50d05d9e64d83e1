#include "sim/configure.h"

#include "config/regions.h"
#include "population/file.h"
#include "store/loader.h"
#include "store/reader.h"

/* Collective. A file that cannot be read counts for nothing here, and is refused if it is needed. */
static uint64_t count_rows(const aff_ranks *ranks, const aff_settings *settings) {
    const aff_layout layout = aff_layout_base();
    uint64_t rows = 0;
    for (size_t i = 0; i < settings->population_count; i++) {
        if (!settings->populations[i].file)
            continue;
        const aff_maker maker = aff_maker_make(settings, i);
        aff_population_file *file = NULL;
        uint64_t count = 0;
        if (aff_population_file_open(ranks, &maker, &layout, &file, &count, NULL) == AFF_OK)
            rows += count;
        aff_population_file_close(file);
    }
    aff_ranks_sum(ranks, &rows, 1);
    return rows;
}

static aff_status choose_regions(const aff_ranks *ranks, aff_settings *settings, aff_error *error) {
    aff_status status = AFF_OK;
    AFF_SCOPED(aff_snapshot_close) aff_snapshot start = {0};
    if (!settings->start)
        aff_config_choose_regions(settings, count_rows(ranks, settings));
    else if (aff_snapshot_open_together(ranks, &start, settings->start, NULL) == AFF_OK)
        status = aff_config_keep_regions(settings, &start.space, error);
    return aff_ranks_agree(ranks, status, error);
}

aff_status aff_sim_read_configuration(const aff_ranks *ranks, const char *path, aff_buffer *text,
                                      aff_error *error) {
    AFF_TRY(AFF_ON_FIRST_RANK(ranks, aff_config_read(path, text, error), error));
    return aff_ranks_broadcast(ranks, text, error);
}

aff_status aff_sim_adopt(const aff_ranks *ranks, aff_status parsed, aff_settings *settings,
                         aff_error *error) {
    AFF_TRY(aff_ranks_agree(ranks, parsed, error));
    return settings->has_chosen_regions ? choose_regions(ranks, settings, error) : AFF_OK;
}

aff_status aff_sim_configure(const aff_ranks *ranks, const char *path, const aff_buffer *text,
                             const char *const *overrides, size_t override_count, aff_settings *settings,
                             aff_error *error) {
    *settings = (aff_settings){0};
    AFF_SCOPED(aff_buffer_free) aff_buffer own = {0};
    if (!text)
        AFF_TRY(aff_sim_read_configuration(ranks, path, &own, error));
    text = text ? text : &own;
    return aff_sim_adopt(
        ranks, aff_config_parse(path, text->bytes, text->size, overrides, override_count, settings, error),
        settings, error);
}
