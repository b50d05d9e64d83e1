#include "tile/common_columns.h"

#include <stdlib.h>
#include <string.h>

static bool is_written(const aff_model *model, int column) {
    for (const aff_stage *stage = model->stages; stage < model->stages + model->stage_count; stage++)
        for (const aff_use *use = stage->uses; use < stage->uses + stage->use_count; use++)
            if (use->kind == AFF_WRITES_COLUMN && use->index == column)
                return true;
    return false;
}

static aff_range range_of(const aff_settings *settings, size_t index, int column) {
    const aff_population *population = &settings->populations[index];
    return column == AFF_COLUMN_SPEED    ? population->speed
           : column == AFF_COLUMN_WEIGHT ? population->weight
           : column == AFF_COLUMN_PTA    ? population->pta
                                         : (aff_range){(double)index, (double)index};
}

static bool starts_alike(const aff_settings *settings, int column) {
    const double value = range_of(settings, 0, column).low;
    for (size_t i = 0; i < settings->population_count; i++) {
        const aff_range range = range_of(settings, i, column);
        if (range.low != value || range.high != value ||
            (settings->populations[i].file && column != AFF_COLUMN_POPULATION))
            return false;
    }
    return true;
}

aff_status aff_common_columns_join(aff_model *model, const aff_settings *settings, aff_error *error) {
    for (int column = AFF_COLUMN_SPEED; settings->population_count > 0 && column < AFF_BASE_COLUMNS;
         column++) {
        if (!starts_alike(settings, column) || is_written(model, column))
            continue;
        const size_t bytes = AFF_COMMON_LENGTH * aff_type_size(model->layout.columns[column].type);
        float *values = aff_model_own(model, aligned_alloc(AFF_CACHE_LINE, bytes));
        if (!values)
            return aff_out_of_memory(error, "the columns");
        /* A common population is 0, which has the bits of that float. */
        const float value = (float)range_of(settings, 0, column).low;
        for (size_t i = 0; i < bytes / sizeof value; i++)
            values[i] = value;
        model->layout.common[column] = values;
    }
    return AFF_OK;
}
