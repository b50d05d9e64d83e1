/* A message has, for each need in order, its number of afflates and then each column of them, in whole words.
 */
#include "domain/ghosts.h"

#include "domain/borders.h"

#include <string.h>

static bool are_new(const aff_domain *domain, aff_publication news) {
    return news.is_first && domain->listing.is_fresh;
}

static int column_at(const aff_domain *domain, aff_publication news, int index) {
    const int column = news.columns->at[index];
    return aff_is_position(column) && !domain->listing.is_fresh
               ? domain->model->pairs.first_site + column - AFF_COLUMN_POSITION
               : column;
}

static size_t size_of(const aff_domain *domain, int column) {
    return aff_type_size(domain->layout.columns[column].type);
}

static size_t in_whole_words(size_t bytes) {
    return (bytes + sizeof(uint32_t) - 1) / sizeof(uint32_t) * sizeof(uint32_t);
}

/* For each need, a count and then the slots. */
static bool choose(const aff_domain *domain, aff_buffer *chosen) {
    const aff_exchange *needs = &domain->borders->needs;
    chosen->size = 0;
    for (const aff_parcel *parcel = needs->parcels; parcel < needs->parcels + needs->count; parcel++)
        for (const aff_need *need = (const aff_need *)parcel->in.bytes;
             (const char *)need < parcel->in.bytes + parcel->in.size; need++) {
            aff_box box;
            for (int axis = 0; axis < 3; axis++) {
                box.origin[axis] = need->low[axis];
                box.extent[axis] = need->high[axis] + 1U - need->low[axis];
            }
            const size_t start = chosen->size;
            if (!aff_buffer_extend(chosen, sizeof(uint32_t)) ||
                !aff_tile_list_box(aff_domain_own_tile(domain, need->tile), &box, chosen))
                return false;
            *(uint32_t *)(chosen->bytes + start) = (uint32_t)((chosen->size - start) / sizeof(aff_slot) - 1);
        }
    return true;
}

static inline __attribute__((always_inline)) void gather(char *restrict to, const char *from, size_t size,
                                                         const aff_slot *slots, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * size, from + slots[i] * size, size);
}

static bool pack(const aff_domain *domain, aff_publication news, const aff_tile *tile, const uint32_t *chosen,
                 aff_buffer *message) {
    const size_t count = *chosen;
    if (!aff_buffer_append(message, chosen, sizeof *chosen))
        return false;
    for (int i = 0; count > 0 && i < news.columns->count; i++) {
        const int column = column_at(domain, news, i);
        const size_t size = size_of(domain, column);
        char *to = aff_buffer_extend(message, in_whole_words(count * size));
        if (!to)
            return false;
        if (size == sizeof(uint32_t))
            gather(to, aff_tile_column(tile, column), sizeof(uint32_t), chosen + 1, count);
        else
            gather(to, aff_tile_column(tile, column), size, chosen + 1, count);
    }
    return true;
}

static bool pack_all(const aff_domain *domain, aff_publication news) {
    aff_borders *borders = domain->borders;
    if (are_new(domain, news) && !choose(domain, &borders->shown))
        return false;
    const uint32_t *chosen = (const uint32_t *)borders->shown.bytes;
    for (size_t peer = 0; peer < borders->needs.count; peer++) {
        const aff_buffer *list = &borders->needs.parcels[peer].in;
        aff_buffer *message = &borders->posts[AFF_GHOST_POST].parcels[peer].out;
        for (size_t i = 0; i < list->size / sizeof(aff_need); i++, chosen += 1 + *chosen)
            if (!pack(domain, news, aff_domain_own_tile(domain, ((const aff_need *)list->bytes)[i].tile),
                      chosen, message)) {
                message->size = 0;
                return false;
            }
    }
    return true;
}

aff_status aff_ghosts_send(const aff_domain *domain, aff_publication news, aff_status status,
                           aff_error *error) {
    if (news.columns->count == 0)
        return status;
    if (status == AFF_OK && !pack_all(domain, news))
        status = aff_out_of_memory(error, "ghosts");
    aff_exchange_start(domain->ranks, &domain->borders->posts[AFF_GHOST_POST]);
    return status;
}

static aff_status unpack(const aff_domain *domain, aff_publication news, aff_tile *tile, const char **message,
                         aff_error *error) {
    const uint32_t count = *(const uint32_t *)*message;
    *message += sizeof count;
    if (are_new(domain, news))
        AFF_TRY(aff_tile_refill(tile, count, error));
    for (int i = 0; count > 0 && i < news.columns->count; i++) {
        const int column = column_at(domain, news, i);
        memcpy(aff_tile_column(tile, column), *message, count * size_of(domain, column));
        *message += in_whole_words(count * size_of(domain, column));
    }
    if (are_new(domain, news))
        aff_tile_relink(tile);
    return AFF_OK;
}

aff_status aff_ghosts_receive(const aff_domain *domain, aff_publication news, aff_status status,
                              aff_error *error) {
    if (news.columns->count == 0)
        return status;
    aff_borders *borders = domain->borders;
    aff_exchange *post = &borders->posts[AFF_GHOST_POST];
    const aff_status received = aff_exchange_finish(domain->ranks, post, status == AFF_OK ? error : NULL);
    AFF_TRY(status);
    AFF_TRY(received);
    aff_ghost_tile *ghost = borders->ghosts;
    for (const aff_parcel *parcel = post->parcels; parcel < post->parcels + post->count; parcel++) {
        const char *message = parcel->in.bytes;
        for (; ghost < borders->ghosts + borders->ghost_count && ghost->owner == parcel->peer; ghost++)
            /* A peer that has failed sends nothing, and says why when the ranks agree. */
            if (parcel->in.size > 0)
                AFF_TRY(unpack(domain, news, &ghost->tile, &message, error));
            else if (are_new(domain, news))
                AFF_TRY(aff_tile_refill(&ghost->tile, 0, error));
    }
    return AFF_OK;
}
