#include "population/bonds.h"

#include "formula/formulas.h"
#include "population/bond_table.h"
#include "population/chains.h"
#include "population/file.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct aff_new_bonds {
    aff_bond_columns plan;
    bool has_list;   /* else there are only chains, and the columns of run.start as they are */
    aff_ledger ends; /* of all bonds but those of new chains */
    char *notes;
    size_t notes_length;
};

typedef struct gatherer {
    const aff_bond_sources *sources;
    aff_new_bonds *bonds;
    aff_id first_ids[AFF_MAX_POPULATIONS + 1]; /* a population of run.start has none */
    aff_bond_table table;
    uint64_t fault_order; /* of the end that the error is about, or UINT64_MAX */
    FILE *notes;
} gatherer;

static bool has_stored_bonds(const char *path) {
    AFF_SCOPED(aff_snapshot_close) aff_snapshot snapshot = {0};
    return aff_is_snapshot_file(path) && aff_snapshot_open(&snapshot, path, NULL) == AFF_OK &&
           aff_bond_columns_find(&snapshot.layout).most;
}

static bool brings_bonds(const aff_ranks *ranks, const aff_population *population) {
    return population->file && aff_ranks_max(ranks, ranks->rank == 0 && has_stored_bonds(population->file));
}

bool aff_bonds_may_be_listed(const aff_ranks *ranks, const aff_settings *settings) {
    bool is_so = settings->bonds_file != NULL;
    for (size_t i = 0; !is_so && i < settings->population_count; i++)
        is_so = brings_bonds(ranks, &settings->populations[i]);
    return is_so;
}

static aff_status plan_stored_values(aff_bond_columns *plan, const aff_snapshot *snapshot, aff_error *error) {
    const aff_bond_columns stored = aff_bond_columns_find(&snapshot->layout);
    for (int i = 0; i < stored.value_count; i++) {
        if (aff_bond_value_find(plan, stored.value_names[i]) >= 0)
            continue;
        if (plan->value_count == AFF_MOST_BOND_VALUES)
            return aff_fail(error, AFF_BAD_INPUT,
                            "%s: with its bonds' value '%s', the run's bonds would have more than %d values",
                            snapshot->path, stored.value_names[i], AFF_MOST_BOND_VALUES);
        AFF_TRY(aff_bond_value_add(plan, stored.value_names[i], error));
    }
    return AFF_OK;
}

/* Posts the ends that one of a snapshot's columns of partners holds. `ids` is NULL if they count from
 * `first_id`. */
static aff_status post_stored(aff_new_bonds *bonds, const aff_taken_rows *taken, int partner,
                              const aff_id *ids, aff_id first_id, const aff_buffer *partners,
                              aff_error *error) {
    const aff_bond_columns stored = aff_bond_columns_find(&taken->snapshot->layout);
    aff_buffer values[AFF_MOST_BOND_VALUES] = {{0}}; /* in the plan's order */
    aff_status status = AFF_OK;
    for (int i = 0; status == AFF_OK && i < stored.value_count; i++)
        status =
            aff_taken_rows_read(taken, stored.first_values[i] + partner,
                                &values[aff_bond_value_find(&bonds->plan, stored.value_names[i])], error);
    for (size_t row = 0; status == AFF_OK && row < partners->size / sizeof(aff_id); row++) {
        aff_bond_end end = {ids ? ids[row] : first_id + row,
                            .partner = ((const aff_id *)partners->bytes)[row]};
        for (int i = 0; i < AFF_MOST_BOND_VALUES; i++)
            end.values[i] = values[i].size ? ((const float *)values[i].bytes)[row] : NAN;
        status = end.partner ? aff_ledger_post(&bonds->ends, &end, error) : AFF_OK;
    }
    for (int i = 0; i < AFF_MOST_BOND_VALUES; i++)
        aff_buffer_free(&values[i]);
    return status;
}

static aff_status post_start(aff_new_bonds *bonds, aff_start *start, aff_error *error) {
    const aff_taken_rows taken = {&start->snapshot, NULL, start->rows.first, start->rows.end};
    const aff_bond_columns stored = aff_bond_columns_find(&start->snapshot.layout);
    AFF_SCOPED(aff_buffer_free) aff_buffer ids = {0}, partners = {0};
    aff_status status = aff_taken_rows_read(&taken, AFF_COLUMN_ID, &ids, error);
    for (size_t row = 0; status == AFF_OK && row < ids.size / sizeof(aff_id); row++)
        status =
            aff_ledger_post(&bonds->ends, &(aff_bond_end){.id = ((const aff_id *)ids.bytes)[row]}, error);
    for (int partner = 0; status == AFF_OK && partner < stored.most; partner++, partners.size = 0) {
        status = aff_taken_rows_read(&taken, stored.first_partner + partner, &partners, error);
        if (status == AFF_OK)
            status = post_stored(bonds, &taken, partner, (const aff_id *)ids.bytes, 0, &partners, error);
    }
    return aff_start_blame(start, aff_ranks_agree(start->ranks, status, error), error);
}

/* Collective. `first_id` is that of this rank's first row. */
static aff_status post_renumbered(gatherer *self, const aff_taken_rows *taken, aff_id first_id,
                                  aff_error *error) {
    aff_ranks *ranks = self->sources->ranks;
    const aff_bond_columns stored = aff_bond_columns_find(&taken->snapshot->layout);
    AFF_TRY(aff_ranks_agree(ranks, plan_stored_values(&self->bonds->plan, taken->snapshot, error), error));
    aff_ledger renumbering;
    AFF_SCOPED(aff_buffer_free) aff_buffer ids = {0}, partners = {0};
    uint64_t cut = 0;
    aff_status status = aff_taken_rows_read(taken, AFF_COLUMN_ID, &ids, error);
    status = aff_renumbering_make(&renumbering, ranks, &ids, first_id, status, error);
    aff_buffer_free(&ids);
    for (int partner = 0; status == AFF_OK && partner < stored.most; partner++, partners.size = 0) {
        status = aff_taken_rows_read(taken, stored.first_partner + partner, &partners, error);
        status = aff_ranks_agree(ranks, status, error);
        if (status == AFF_OK)
            status = aff_renumbering_apply(&renumbering, &partners, &cut, error);
        if (status == AFF_OK)
            status = aff_ranks_agree(
                ranks, post_stored(self->bonds, taken, partner, NULL, first_id, &partners, error), error);
    }
    aff_ledger_free(&renumbering);
    aff_ranks_sum(ranks, &cut, 1);
    if (cut > 0)
        fprintf(self->notes, "afflate: warning: %s: dropped %" PRIu64 " bond%s to afflates that %s\n",
                taken->snapshot->path, cut, cut == 1 ? "" : "s",
                taken->selection ? "the selection leaves out" : "it does not store");
    return status;
}

static aff_status post_population(gatherer *self, size_t index, aff_error *error) {
    const aff_bond_sources *sources = self->sources;
    const aff_maker maker = aff_maker_make(sources->settings, index);
    aff_population_file *file = NULL;
    uint64_t count = 0;
    aff_taken_rows taken;
    aff_status status =
        aff_population_file_open(sources->ranks, &maker, sources->layout, &file, &count, error);
    if (status == AFF_OK && aff_population_file_rows(file, &taken))
        status = post_renumbered(self, &taken,
                                 self->first_ids[index] + aff_ranks_sum_below(sources->ranks, count), error);
    aff_population_file_close(file);
    return status;
}

/* The population of a new afflate, or NULL for any other id. */
static const aff_population *population_of(const gatherer *self, aff_id id, uint64_t *index) {
    const aff_settings *settings = self->sources->settings;
    for (size_t i = 0; id >= self->first_ids[0] && i < settings->population_count; i++)
        if (id < self->first_ids[i + 1]) {
            *index = id - self->first_ids[i];
            return &settings->populations[i];
        }
    return NULL;
}

static void say_unknown(const gatherer *self, const aff_bond_end *end, aff_error *error) {
    const aff_id next = self->first_ids[self->sources->settings->population_count];
    aff_error_set(error, AFF_BAD_INPUT, "column %s: no afflate has the id %" PRIu64 " at the start",
                  end->order % 2 ? "b" : "a", end->id);
    if (!self->sources->start && next > self->first_ids[0])
        aff_error_set(error, AFF_BAD_INPUT,
                      "%s; ids run from %" PRIu64 " to %" PRIu64
                      ", through the populations and their rows in order",
                      aff_error_message(error), self->first_ids[0], next - 1);
}

/* The bonds of one afflate, so far. */
typedef struct tally {
    const aff_population *population; /* NULL unless it is new */
    bool exists;
    int count, chained;
    aff_id partners[AFF_MOST_BONDS];
    uint64_t orders[AFF_MOST_BONDS];
} tally;

static void say_repeated(const gatherer *self, const tally *own, int earlier, const aff_bond_end *end,
                         aff_error *error) {
    aff_error_set(error, AFF_BAD_INPUT, "afflates %" PRIu64 " and %" PRIu64 " are bonded already", end->id,
                  end->partner);
    const char *cause = aff_error_message(error);
    if (earlier < own->chained)
        aff_error_set(error, AFF_BAD_INPUT, "%s, by population.%s.chain", cause, own->population->name);
    else if (own->orders[earlier] == 0)
        aff_error_set(error, AFF_BAD_INPUT, "%s, in the snapshot that they come from; take bonds.file out",
                      cause);
    else
        aff_error_set(error, AFF_BAD_INPUT, "%s, by %s %" PRIu64 "; list each bond once", cause,
                      self->table.file.h5 ? "row" : "line",
                      own->orders[earlier] / 2 - (self->table.file.h5 != NULL));
}

/* Counts an end, or makes it the fault if it is a bad one and the earliest. */
static void check_end(gatherer *self, tally *own, const aff_bond_end *end, aff_error *error) {
    int earlier = 0;
    while (earlier < own->count && own->partners[earlier] != end->partner)
        earlier++;
    /* A snapshot's checksums judge its own. */
    if (own->count < AFF_MOST_BONDS && (end->order == 0 || (own->exists && earlier == own->count))) {
        own->partners[own->count] = end->partner;
        own->orders[own->count++] = end->order;
        return;
    }
    if (end->order == 0 || end->order >= self->fault_order)
        return;
    self->fault_order = end->order;
    if (!own->exists)
        say_unknown(self, end, error);
    else if (earlier < own->count)
        say_repeated(self, own, earlier, end, error);
    else
        aff_error_set(error, AFF_BAD_INPUT,
                      "this is bond number %d of afflate %" PRIu64 ", and %d are allowed", AFF_MOST_BONDS + 1,
                      end->id, AFF_MOST_BONDS);
    aff_table_blame(&self->table.file, end->order / 2, error);
}

/* Gives the most bonds that any of this rank's ids has. */
static int check_ends(gatherer *self, aff_error *error) {
    const aff_buffer *entries = &self->bonds->ends.entries;
    const aff_bond_end *ends = (const aff_bond_end *)entries->bytes;
    int most = 0;
    tally own = {0};
    for (size_t i = 0; i < entries->size / sizeof *ends; i++) {
        if (i == 0 || ends[i].id != ends[i - 1].id) {
            uint64_t index = 0;
            own.population = population_of(self, ends[i].id, &index);
            own.exists = own.population != NULL;
            own.count = own.chained =
                aff_chain_partners(own.exists ? own.population->chain : 0, index, ends[i].id, own.partners);
        }
        own.exists |= ends[i].order == 0;
        if (ends[i].partner)
            check_end(self, &own, &ends[i], error);
        most = AFF_MAX(most, own.count);
    }
    return most;
}

/* Collective. Of all the ranks' faults, the one in the earliest row is reported. */
static aff_status post_table_and_check(gatherer *self, aff_error *error) {
    const aff_bond_sources *sources = self->sources;
    aff_new_bonds *bonds = self->bonds;
    aff_status status = AFF_OK;
    if (sources->has_table) {
        AFF_TRY(aff_bond_table_open(&self->table, sources->ranks, sources->settings, &bonds->plan, error));
        status = aff_bond_table_post(&self->table, &bonds->ends, error);
    }
    self->fault_order =
        status == AFF_BAD_INPUT ? aff_bond_order(self->table.failed_place, false) : UINT64_MAX;
    AFF_TRY(aff_ledger_close(&bonds->ends, status == AFF_BAD_INPUT ? AFF_OK : status, error));
    const int most = (int)aff_ranks_max(sources->ranks, (uint64_t)check_ends(self, error));
    const uint64_t first = aff_ranks_min(sources->ranks, self->fault_order);
    if (first != UINT64_MAX)
        return aff_ranks_agree(sources->ranks, self->fault_order == first ? AFF_BAD_INPUT : AFF_OK, error);
    bonds->plan.most = AFF_MAX(bonds->plan.most, AFF_MAX(most, 1));
    return sources->has_table ? aff_bond_table_finish(&self->table, sources->ranks, self->notes, error)
                              : AFF_OK;
}

static aff_status gather_listed(gatherer *self, aff_error *error) {
    const aff_bond_sources *sources = self->sources;
    const aff_settings *settings = sources->settings;
    self->bonds->has_list = sources->has_table;
    self->first_ids[0] = sources->start ? sources->start->snapshot.counters.next_id : settings->first_id;
    for (size_t i = 0; i < settings->population_count; i++) {
        const bool is_new = !aff_start_has(sources->start, i);
        self->first_ids[i + 1] = self->first_ids[i] + (is_new ? sources->counts[i] : 0);
        if (is_new && brings_bonds(sources->ranks, &settings->populations[i])) {
            self->bonds->has_list = true;
            AFF_TRY(post_population(self, i, error));
        }
    }
    if (!self->bonds->has_list)
        return AFF_OK;
    if (sources->start)
        AFF_TRY(post_start(self->bonds, sources->start, error));
    const aff_status status = post_table_and_check(self, error);
    return status == AFF_BAD_INPUT ? aff_fail(error, status, "%s (bonds.file)", aff_error_message(error))
                                   : status;
}

/* Any number would pass for a real one, whereas NaN ends a run that uses it. */
static void note_absent_values(const gatherer *self, bool has_chains) {
    const aff_formulas *formulas = self->sources->settings->formulas;
    const aff_buffer *entries = &self->bonds->ends.entries;
    const aff_bond_end *ends = (const aff_bond_end *)entries->bytes;
    for (int i = 0; formulas && i < formulas->bond_value_count; i++) {
        const char *name = formulas->bond_values[i].name;
        const int value = aff_bond_value_find(&self->bonds->plan, name);
        bool is_absent = has_chains;
        for (size_t end = 0; value >= 0 && !is_absent && end < entries->size / sizeof *ends; end++)
            is_absent = ends[end].partner && isnan(ends[end].values[value]);
        if (value >= 0 && aff_ranks_max(self->sources->ranks, is_absent))
            fprintf(
                self->notes,
                "afflate: note: '%s' is nan for %s; a formula such as if(%s > 0, %s, 1) gives them a value\n",
                name, has_chains ? "the bonds of chains" : "the bonds whose file lacks it", name, name);
    }
}

static aff_status gather(gatherer *self, aff_error *error) {
    const aff_bond_sources *sources = self->sources;
    aff_bond_columns *plan = &self->bonds->plan;
    for (size_t i = 0; i < sources->settings->population_count; i++) {
        const uint64_t beads = aff_start_has(sources->start, i) ? 0 : sources->settings->populations[i].chain;
        plan->most = AFF_MAX(plan->most, beads > 2 ? 2 : beads > 0);
    }
    const bool has_chains = plan->most > 0;
    if (sources->start) {
        const aff_snapshot *snapshot = &sources->start->snapshot;
        const int stored = aff_bond_columns_find(&snapshot->layout).most;
        plan->most = AFF_MAX(plan->most, stored);
        AFF_TRY(aff_ranks_agree(sources->ranks, plan_stored_values(plan, snapshot, error), error));
    }
    if (sources->counts)
        AFF_TRY(gather_listed(self, error));
    note_absent_values(self, has_chains);
    return AFF_OK;
}

aff_status aff_bonds_gather(const aff_bond_sources *sources, aff_new_bonds **bonds, aff_error *error) {
    aff_new_bonds *made = *bonds = calloc(1, sizeof *made);
    gatherer self = {sources, made, .notes = made ? open_memstream(&made->notes, &made->notes_length) : NULL};
    aff_status status = aff_all_have_room(sources->ranks, self.notes, "the bonds", error);
    if (status == AFF_OK) {
        made->ends = (aff_ledger){sources->ranks, .entry_size = sizeof(aff_bond_end)};
        status = gather(&self, error);
    }
    aff_table_close(&self.table.file);
    if (self.notes)
        fclose(self.notes);
    return status;
}

void aff_bonds_destroy(aff_new_bonds *bonds) {
    if (!bonds)
        return;
    for (int i = 0; i < bonds->plan.value_count; i++)
        free((char *)bonds->plan.value_names[i]);
    aff_ledger_free(&bonds->ends);
    free(bonds->notes);
    free(bonds);
}

const aff_bond_columns *aff_bonds_plan(const aff_new_bonds *bonds) {
    return &bonds->plan;
}

const char *aff_bonds_notes(const aff_new_bonds *bonds) {
    return bonds->notes ? bonds->notes : "";
}

typedef struct filler {
    const aff_model *model;
    uint64_t beads;
    aff_id first_id;
    char *records;
} filler;

static int by_partner(const void *left, const void *right) {
    const aff_bond_end *a = left, *b = right;
    return (a->partner > b->partner) - (a->partner < b->partner);
}

static void fill_record(void *context, size_t index, const void *entries, size_t listed) {
    const filler *self = context;
    const aff_layout *layout = &self->model->layout;
    const aff_bond_columns *columns = &self->model->bonds;
    char *record = self->records + index * layout->record_size;
    const aff_id id = ((const aff_afflate *)record)->id;
    aff_bond_end own[AFF_MOST_BONDS];
    aff_id chained[2];
    int count = aff_chain_partners(self->beads, id - self->first_id, id, chained);
    for (int i = 0; i < count; i++)
        own[i] = (aff_bond_end){.partner = chained[i], {NAN, NAN, NAN, NAN}};
    for (size_t i = 0; i < listed && count < columns->most; i++) {
        own[count] = ((const aff_bond_end *)entries)[i];
        count += own[count].partner != 0;
    }
    qsort(own, (size_t)count, sizeof *own, by_partner);
    for (int i = 0; i < columns->most; i++) {
        const aff_bond_end end = i < count ? own[i] : (aff_bond_end){0};
        memcpy(record + layout->columns[columns->first_partner + i].offset, &end.partner, sizeof end.partner);
        for (int value = 0; value < columns->value_count; value++)
            memcpy(record + layout->columns[columns->first_values[value] + i].offset, &end.values[value],
                   sizeof(float));
    }
}

aff_status aff_bonds_fill(aff_new_bonds *bonds, const aff_model *model, uint64_t beads, aff_id first_id,
                          char *records, size_t count, aff_error *error) {
    filler self = {model, beads, first_id, records};
    if (bonds->has_list)
        return aff_ledger_look_up(&bonds->ends, records, model->layout.record_size, count, fill_record, &self,
                                  error);
    for (size_t i = 0; beads && i < count; i++)
        fill_record(&self, i, NULL, 0);
    return AFF_OK;
}
