#include "population/table_hash.h"

#include "core/text.h"
#include "formula/formulas.h"
#include "population/file.h"
#include "population/file_format.h"

#include <stdlib.h>

/* Afflates that stand still may differ from one stage to the next in their attributes alone. The model's own
 * layout is not to be had, since making it takes the seed. */
static aff_status add_attributes(aff_layout *layout, const aff_formulas *formulas, aff_error *error) {
    for (int i = 0; formulas && i < formulas->attribute_count; i++) {
        const aff_formula_attribute *attribute = &formulas->attributes[i];
        for (int axis = 0; axis < attribute->width; axis++) {
            char *name = attribute->width > 1 ? aff_format_text("%s/%c", attribute->name, "xyz"[axis])
                                              : aff_format_text("%s", attribute->name);
            aff_status status =
                name ? aff_layout_add(layout, name, attribute->is_id ? AFF_U64 : AFF_F32, true, error)
                     : aff_out_of_memory(error, "the columns");
            if (status != AFF_OK) {
                free(name);
                return status;
            }
        }
    }
    return AFF_OK;
}

static aff_status hash_table(const aff_ranks *ranks, const aff_maker *maker, const aff_layout *layout,
                             uint64_t *sum, aff_error *error) {
    aff_population_file *file = NULL;
    uint64_t count = 0;
    aff_status status = aff_population_file_open(ranks, maker, layout, &file, &count, error);
    if (status == AFF_OK && file->format->hash)
        status = aff_ranks_agree(ranks, file->format->hash(file, sum, error), error);
    aff_population_file_close(file);
    aff_ranks_sum(ranks, sum, 1);
    return status;
}

uint64_t aff_table_hash(const aff_ranks *ranks, const aff_settings *settings, size_t population) {
    const char *path = settings->populations[population].file;
    if (!path)
        return 0;
    const aff_maker maker = aff_maker_make(settings, population);
    aff_layout layout = aff_layout_base();
    uint64_t sum = 0;
    bool is_hashed =
        aff_ranks_agree(ranks, add_attributes(&layout, settings->formulas, NULL), NULL) == AFF_OK &&
        hash_table(ranks, &maker, &layout, &sum, NULL) == AFF_OK;
    for (int i = AFF_BASE_COLUMNS; i < layout.count; i++)
        free((char *)layout.columns[i].name);
    aff_layout_free(&layout);
    return is_hashed ? sum : 0;
}
