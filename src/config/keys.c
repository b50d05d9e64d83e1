#include "config/keys.h"

#include "core/buffer.h"
#include "core/grid.h"
#include "formula/formulas.h"

#include <float.h>
#include <strings.h>

const char *const aff_section_names[AFF_SECTIONS] = {"space", "run",        "ambient", "rules",      "plugin",
                                                     "model", "population", "bonds",   "neighbours", "match",
                                                     "field", "walls",      "trace",   "output"};
const char *const aff_mesh_words[] = {"count", "density", "polarity", "wind", "gradient", NULL};

const char *const aff_boundary_words[] = {"periodic", "reflect", "open", "slide", NULL};
static const char *const samplings[] = {"region", "neighbours", NULL};
static const char *const interpolations[] = {"nearest", "linear", NULL};
static const char *const noises[] = {"uniform", "gaussian", NULL};
static const char *const contacts[] = {"slide", "reflect", NULL};
static const char *const shapes[] = {"box", "sphere", "gaussian", NULL};
static const char *const placements[] = {"random", "lattice", NULL};
static const char *const headings[] = {"random", "inward", "outward", NULL};
static const char *const arrivals[] = {"leave", "continue", NULL};
static const char *const answers[] = {"no", "yes", NULL};
static const char *const schedules[] = {"last", "never", NULL};
const char *const aff_stored_words[] = {"all", "selected", "none", NULL};

static const char *needs_graph(const aff_settings *settings, const aff_population *population) {
    (void)population;
    return settings->graph_file ? NULL : "riders need a network: set file in [model]";
}

static const char *needs_riders(const aff_settings *settings, const aff_population *population) {
    (void)settings;
    return aff_population_rides(population)
               ? NULL
               : "it is for riders, and this population has no 'from' or 'demand'";
}

static const char *not_demand(const aff_settings *settings, const aff_population *population) {
    return population->demand ? "'demand' gives these riders their origins and destinations"
                              : needs_graph(settings, population);
}

static const char *needs_from(const aff_settings *settings, const aff_population *population) {
    return population->demand ? not_demand(settings, population) : needs_riders(settings, population);
}

static const char *needs_rate(const aff_settings *settings, const aff_population *population) {
    return aff_key_is_given(aff_key_find(AFF_IN_POPULATION, "rate"), settings, population)
               ? NULL
               : "it is for an emitter, and this population has no 'rate'";
}

static const char *not_riders(const aff_settings *settings, const aff_population *population) {
    (void)settings;
    return aff_population_rides(population) ? "riders take their place and heading from the track" : NULL;
}

static const char *needs_file(const aff_settings *settings, const aff_population *population) {
    (void)settings;
    return population->file ? NULL : "it picks from a snapshot, and this population has no 'file'";
}

static const char *needs_table(const aff_settings *settings, const aff_population *population) {
    (void)settings;
    return population->file ? NULL : "it converts a table, and this population has no 'file'";
}

static const char *not_file(const aff_settings *settings, const aff_population *population) {
    (void)settings;
    return population->file ? "'file' gives this population's afflates, with their places" : NULL;
}

static const char *needs_shape(const aff_settings *settings, const aff_population *population) {
    return aff_population_rides(population) ? not_riders(settings, population)
                                            : not_file(settings, population);
}

static const char *needs_box(const aff_settings *settings, const aff_population *population) {
    if (population->shape != AFF_BOX)
        return "it is for shape = box; a sphere or a gaussian takes centre and size";
    return needs_shape(settings, population);
}

static const char *needs_round(const aff_settings *settings, const aff_population *population) {
    const char *reason = needs_shape(settings, population);
    if (!reason && population->shape == AFF_BOX)
        return "the shape is a box, which takes min and max; did you mean shape = sphere?";
    return reason;
}

static const char *needs_centre(const aff_settings *settings, const aff_population *population) {
    bool is_radial = population->heading == AFF_HEAD_INWARD || population->heading == AFF_HEAD_OUTWARD;
    return population->file || is_radial ? NULL : needs_round(settings, population);
}

static const char *can_chain(const aff_settings *settings, const aff_population *population) {
    if (population->rate > 0)
        return "bonds are made at the start, and 'rate' adds afflates later; give those a population of "
               "their own";
    return not_riders(settings, population);
}

static const char *needs_chain(const aff_settings *settings, const aff_population *population) {
    if (!population->chain)
        return "it lays out chains, and this population has no 'chain'";
    return population->placement == AFF_SPREAD_LATTICE ? "on a lattice, a chain runs from site to site"
                                                       : not_file(settings, population);
}

static const char *needs_walls(const aff_settings *settings, const aff_population *population) {
    (void)population;
    return aff_has_walls(settings)
               ? NULL
               : "[walls] has no 'clearance' or 'file'; the space's own edges follow space.boundary";
}

static const char *not_selection(const aff_settings *settings, const aff_population *population) {
    (void)population;
    return settings->trace_selection ? "'selection' already says which afflates to trace" : NULL;
}

static const char *needs_later(const aff_settings *settings, const aff_population *population) {
    (void)population;
    return settings->trace_later ? NULL : "[trace] has no 'later', to say how many of them to trace";
}

static const char *needs_trace(const aff_settings *settings, const aff_population *population) {
    (void)population;
    return aff_is_tracing(settings) ? NULL : "[trace] has no selection or sample, and no 'where' or 'later'";
}

#define KEY(in, key, type, member)                                                                           \
    .section = AFF_IN_##in, .name = (key), .kind = AFF_KIND_##type, .offset = offsetof(aff_settings, member)
#define RULE(key, type) KEY(RULES, #key, type, rules.key), .flags = AFF_KEY_OVERRIDABLE
/* Each section's is moved on from the settings to its formulas. */
#define WITHIN(in) KEY(in, "within", REAL, within), FROM_TO(0, LARGEST_SCALE), .flags = AFF_KEY_INPUT_ONLY
#define OWN(key, type)                                                                                       \
    .section = AFF_IN_POPULATION, .name = #key, .kind = AFF_KIND_##type,                                     \
    .offset = offsetof(aff_population, key)
#define UNIT(key, type)                                                                                      \
    .section = AFF_IN_POPULATION, .name = #key, .kind = AFF_KIND_##type,                                     \
    .offset = offsetof(aff_population, units.key), .idle = needs_table, .flags = AFF_KEY_FOR_TABLES
#define OF_FIELD(key, type, member)                                                                          \
    .section = AFF_IN_FIELD, .name = (key), .kind = AFF_KIND_##type,                                         \
    .offset = offsetof(aff_formula_field, member)
#define FROM_TO(least, most) .low = (double)(least), .high = (double)(most)
#define FREE_OR_LOG .flags = (AFF_KEY_NOT_PHYSICAL | AFF_KEY_MAY_BE_LOG)
#define FREE .flags = AFF_KEY_NOT_PHYSICAL

/* Far enough for any shape, and near enough that a double resolves a position's last bit. */
#define FARTHEST 1e7
/* Wide enough for any system of units, and no product or quotient of two overflows. */
#define LARGEST_UNIT 1e100
/* Lengths and times are floats in formulas. */
#define LARGEST_SCALE 1e24

const aff_key aff_keys[] = {
    {KEY(SPACE, "size", SIZE, space.size), FROM_TO(1 / LARGEST_SCALE, LARGEST_SCALE),
     .flags = AFF_KEY_IF_GIVEN,
     .help = "the box along x, y and z, in your unit of length; two numbers for 2-D"},
    {KEY(SPACE, "regions", REGIONS, space.regions), FROM_TO(1, AFF_MAX_REGIONS_PER_AXIS),
     .help = "regions along each axis: chosen if there is a size, and otherwise the unit of length"},
    {KEY(SPACE, "boundary", BOUNDARY, space.boundary), .words = aff_boundary_words, .fallback = "periodic",
     .help = "one word, or one for each axis"},
    {KEY(SPACE, "unit", LABEL, units.length), FREE, .help = "the name of your unit of length, such as um"},

    {KEY(RUN, "ticks", COUNT, ticks), FROM_TO(0, AFF_MAX_TICKS),
     .flags = AFF_KEY_REQUIRED | AFF_KEY_NOT_PHYSICAL, .help = "the tick to reach"},
    {KEY(RUN, "dt", REAL, units.dt), FROM_TO(1 / LARGEST_SCALE, LARGEST_SCALE), .flags = AFF_KEY_IF_GIVEN,
     .fallback = "1", .help = "the time of a tick"},
    {KEY(RUN, "unit", LABEL, units.time), FREE, .help = "the name of your unit of time, such as min"},
    {KEY(RUN, "seed", COUNT, seed), FROM_TO(0, UINT64_MAX), .fallback = "1", .help = "of all random numbers"},
    {KEY(RUN, "walltime", DURATION, walltime), FREE, .fallback = "none",
     .help = "checkpoint and stop within this time, written as for Slurm"},
    {KEY(RUN, "balance_every", COUNT, balance_every), FROM_TO(0, AFF_MAX_TICKS), FREE, .fallback = "50",
     .help = "ticks between rebalancing and resizing tiles; 0 turns both off"},
    {KEY(RUN, "tile_regions", TILE, tile_regions), FROM_TO(0, AFF_MAX_TILE_REGIONS), FREE, .fallback = "auto",
     .help = "regions in a tile, a power of two"},
    {KEY(RUN, "first_id", COUNT, first_id), FROM_TO(1, UINT64_C(1) << 62), .fallback = "1",
     .help = "the id of the first afflate"},
    {KEY(RUN, "start", PATH, start), .help = "a snapshot to go on from, under this file's physics"},
    {KEY(RUN, "sleef", COUNT, sleef), FROM_TO(0, UINT64_MAX),
     .flags = AFF_KEY_NOT_PHYSICAL | AFF_KEY_UNLESS_ZERO,
     .help = "not for you to set: a run records here which SLEEF it called"},

    {KEY(AMBIENT, "sampling", WORD, sampling), .words = samplings, .fallback = "region",
     .help = "where an afflate's ambient values come from"},
    {KEY(AMBIENT, "interpolation", WORD, interpolation), .words = interpolations,
     .flags = AFF_KEY_UNLESS_ZERO, .fallback = "nearest",
     .help = "how afflates add to the regions' values, and read them"},
    {KEY(AMBIENT, "smoothing", INT, smoothing), FROM_TO(0, AFF_MAX_SMOOTHING), .fallback = "1",
     .help = "passes of the (1, 2, 1)/4 filter"},
    {KEY(AMBIENT, "background", DATASET, background_file),
     .help = "FILE.h5:/DATASET, a fixed density shaped (Nz, Ny, Nx)"},
    {KEY(AMBIENT, "largest_weight", REAL, largest_weight), FROM_TO(1e-30, AFF_MAX_WEIGHT),
     .flags = AFF_KEY_UNLESS_ZERO,
     .help = "the most that a rule may assign; by default the largest at the start"},

    {RULE(slowing, REAL), FROM_TO(0, AFF_MAX_STRENGTH), .unit = AFF_VOLUMES, .fallback = "0",
     .help = "how much density delays"},
    {RULE(steepness, INT), FROM_TO(1, 4), .fallback = "1", .help = "the power in the slowing law"},
    {RULE(floor, REAL), FROM_TO(0, 1), .fallback = "0",
     .help = "the share of its speed that an afflate keeps"},
    {RULE(refraction, REAL), FROM_TO(-AFF_MAX_STRENGTH, AFF_MAX_STRENGTH), .fallback = "0",
     .help = "bending toward slow places"},
    {RULE(polarity, REAL), FROM_TO(-1, 1), .fallback = "0", .help = "how much more its own kind delays it"},
    {RULE(alignment, REAL), FROM_TO(-AFF_MAX_STRENGTH, AFF_MAX_STRENGTH), .unit = AFF_A_TICK, .fallback = "0",
     .help = "turning with the wind"},
    {RULE(scatter, REAL), FROM_TO(0, AFF_MAX_STRENGTH), .unit = AFF_A_TICK, .fallback = "0",
     .help = "random turning"},
    {KEY(RULES, "noise", WORD, noise), .words = noises, .flags = AFF_KEY_WAS_ZERO, .fallback = "gaussian",
     .help = "what the scatter is drawn from"},
    {KEY(RULES, "plugin", LIBRARY, plugin), .help = "a shared object with a rule; its keys go in [plugin]"},

    {KEY(MODEL, "file", PATH, graph_file), .help = "a network, as PRW JSON"},

    {OWN(demand, PATH), .idle = needs_graph,
     .help = "instead of from and to: a CSV table of from, to and trips"},
    {OWN(from, ADDRESS), .idle = not_demand, .help = "riders' origin: an address, or any"},
    {OWN(to, ADDRESS), .idle = needs_from, .flags = AFF_KEY_REQUIRED,
     .help = "riders' destination: an address, or any"},
    {OWN(arrival, WORD), .words = arrivals, .idle = needs_riders, .fallback = "leave",
     .help = "what a rider does at its destination"},
    {OWN(file, PATH), .idle = not_riders, .help = "a CSV or HDF5 table, or a snapshot"},
    {OWN(selection, PATH), .idle = needs_file, .help = "take only these ids from the snapshot"},
    {UNIT(origin, ORIGIN), FROM_TO(-LARGEST_UNIT, LARGEST_UNIT), .fallback = "0 0 0",
     .help = "the table's coordinates of the space's corner"},
    {UNIT(region_size, REAL), FROM_TO(1 / LARGEST_UNIT, LARGEST_UNIT), .fallback = "1",
     .help = "the table's length of a region; left out, its lengths are the run's"},
    {UNIT(tick_time, REAL), FROM_TO(1 / LARGEST_UNIT, LARGEST_UNIT), .fallback = "1",
     .help = "the table's time of a tick; left out, its times are the run's"},
    {OWN(wrap, WORD), .words = answers, .idle = needs_table, .flags = AFF_KEY_FOR_TABLES, .fallback = "no",
     .help = "whether rows may lie more than one periodic box away"},
    {OWN(count, COUNT), FROM_TO(0, AFF_MAX_AFFLATES), .idle = not_file, .help = "afflates at tick 0"},
    {OWN(density, REAL), FROM_TO(0, AFF_MAX_AFFLATES), .unit = AFF_A_VOLUME, .idle = needs_shape,
     .flags = AFF_KEY_INPUT_ONLY,
     .help = "instead of count: afflates in a unit of volume of the shape's free part"},
    {OWN(rate, REAL), FROM_TO(0, AFF_MAX_AFFLATES), .unit = AFF_A_TICK, .idle = not_file, .fallback = "0",
     .help = "afflates added in a unit of time"},
    {OWN(first_tick, COUNT), FROM_TO(0, AFF_MAX_TICKS), .idle = needs_rate, .flags = AFF_KEY_UNLESS_ZERO,
     .help = "the first tick on which rate adds any"},
    {OWN(last_tick, COUNT), FROM_TO(1, AFF_MAX_TICKS), .idle = needs_rate, .flags = AFF_KEY_UNLESS_ZERO,
     .help = "the last such tick"},
    {OWN(shape, WORD), .words = shapes, .idle = needs_shape, .fallback = "box", .help = "where they start"},
    {OWN(placement, WORD), .words = placements, .idle = needs_box, .flags = AFF_KEY_UNLESS_ZERO,
     .fallback = "random", .help = "how a box's count is spread"},
    {OWN(heading, HEADING), FROM_TO(-FARTHEST, FARTHEST), .words = headings, .idle = not_riders,
     .flags = AFF_KEY_FOR_TABLES, .fallback = "random", .help = "a word, or a direction such as 1 0 0"},
    {OWN(min, POINT), FROM_TO(-FARTHEST, FARTHEST), .unit = AFF_FAR_REGIONS, .idle = needs_box,
     .help = "a box's lowest corner; by default the space's"},
    {OWN(max, POINT), FROM_TO(-FARTHEST, FARTHEST), .unit = AFF_FAR_REGIONS, .idle = needs_box,
     .help = "a box's highest corner; by default the space's"},
    {OWN(centre, POINT), FROM_TO(-FARTHEST, FARTHEST), .unit = AFF_FAR_REGIONS, .idle = needs_centre,
     .help = "of the shape, by default the middle; with file, where the centroid goes"},
    {OWN(size, REAL), FROM_TO(0, FARTHEST), .unit = AFF_FAR_REGIONS, .idle = needs_round,
     .flags = AFF_KEY_REQUIRED, .help = "a sphere's radius or a gaussian's sigma"},
    {OWN(speed, RANGE), FROM_TO(0, 1), .unit = AFF_REGIONS_A_TICK,
     .limit = "one region a tick; lower run.dt or space.regions", .flags = AFF_KEY_FOR_TABLES,
     .fallback = "1", .help = "free speed: a value, or the ends of a uniform range"},
    {OWN(weight, RANGE), FROM_TO(0, AFF_MAX_WEIGHT), .fallback = "1",
     .help = "what each adds to density: a value or a range"},
    {OWN(pta, RANGE), FROM_TO(-1, 1), .fallback = "0", .help = "potential to affect: a value or a range"},
    {OWN(chain, COUNT), FROM_TO(2, AFF_MAX_AFFLATES), .idle = can_chain, .flags = AFF_KEY_UNLESS_ZERO,
     .help = "its afflates, in order, form bonded chains of this many"},
    {OWN(chain_spacing, REAL), FROM_TO(1 / LARGEST_UNIT, LARGEST_SCALE), .idle = needs_chain,
     .flags = AFF_KEY_UNLESS_ZERO,
     .help = "each chain starts straight, with this distance between its beads"},
    {OWN(radius, REAL), FROM_TO(0.0625, 1), .unit = AFF_REGIONS, .limit = "1/16 to 1 region",
     .help = "how far it is felt, with sampling = neighbours; by default one region"},

    {KEY(BONDS, "file", PATH, bonds_file), .flags = AFF_KEY_IF_GIVEN,
     .help = "a table of bonds, with the ids in the columns a and b"},
    {WITHIN(BONDS), .help = "the longest that a bond may get; the section's other lines are formulas"},
    {WITHIN(NEIGHBOURS), .help = "the range of a pair; the section's other lines are formulas"},
    {WITHIN(MATCH), .help = "the range of a candidate; when, by and the other lines are formulas"},

    {OF_FIELD("diffusion", REAL, diffusion), FROM_TO(0, LARGEST_UNIT), .flags = AFF_KEY_MAY_BE_FORMULA,
     .fallback = "0", .help = "of any size; sum, start, change, decay, held and value are formulas"},
    {OF_FIELD("file", DATASET, file), .help = "instead of start: FILE.h5:/DATASET, shaped (Nz, Ny, Nx)"},
    {OF_FIELD("frame_time", REAL, frame_time), FROM_TO(1 / LARGEST_UNIT, LARGEST_UNIT),
     .help = "the time between frames, if the dataset has an axis for them in front"},
    {OF_FIELD("repeat", WORD, repeats), .words = answers, .fallback = "no",
     .help = "whether the first frame follows the last"},
    {OF_FIELD("missing", REAL, missing), FROM_TO(-FLT_MAX, FLT_MAX),
     .help = "the value of the file's NaN and _FillValue"},
    {OF_FIELD("smoothing", INT, smoothing), FROM_TO(0, AFF_MAX_SMOOTHING), .fallback = "0",
     .help = "passes of the (1, 2, 1)/4 filter over a sum"},
    {OF_FIELD("reach", REAL, reach), FROM_TO(0, AFF_MAX_REACH), .unit = AFF_REGIONS, .limit = "16 regions",
     .help = "how far from itself an afflate may read it; by default one region"},

    {KEY(WALLS, "file", DATASET, walls_file), .flags = AFF_KEY_IF_GIVEN,
     .help = "instead of clearance: FILE.h5:/DATASET, its values on a grid from corner to corner"},
    {KEY(WALLS, "transparent", WORD, are_walls_transparent), .words = answers, .idle = needs_walls,
     .flags = AFF_KEY_UNLESS_ZERO, .fallback = "no", .help = "whether pairs reach through walls"},
    {KEY(WALLS, "contact", WORD, contact), .words = contacts, .idle = needs_walls, .fallback = "slide",
     .help = "what a wall does to a move; clearance is a formula"},

    {KEY(TRACE, "selection", PATH, trace_selection), FREE, .help = "a file of the ids to trace"},
    {KEY(TRACE, "where", ADDRESS, trace_where), .idle = not_selection, FREE,
     .help = "instead of selection: trace those that pass this formula at the first tick"},
    {KEY(TRACE, "sample", COUNT, trace_sample), FROM_TO(0, AFF_MAX_AFFLATES), .idle = not_selection, FREE,
     .fallback = "0", .help = "instead of selection: trace this many, picked at random"},
    {KEY(TRACE, "later", COUNT, trace_later), FROM_TO(0, AFF_MAX_AFFLATES), .idle = not_selection, FREE,
     .fallback = "0", .help = "also trace this many of those that are emitted or born later"},
    {KEY(TRACE, "later_among", COUNT, trace_later_among), FROM_TO(0, UINT64_C(1) << 32), .idle = needs_later,
     FREE, .fallback = "0", .help = "pick them at random among the first this many; 0: take the very first"},
    {KEY(TRACE, "every", SCHEDULE, trace_every), FROM_TO(1, AFF_MAX_TICKS), .idle = needs_trace, FREE_OR_LOG,
     .fallback = "1", .help = "ticks between the points of a track; log N: N in each power of ten"},

    {KEY(OUTPUT, "directory", PATH, output.directory), FREE, .fallback = "out", .help = "where results go"},
    {KEY(OUTPUT, "snapshot_every", SCHEDULE, output.snapshots), FROM_TO(1, AFF_MAX_TICKS), .words = schedules,
     FREE_OR_LOG, .fallback = "last",
     .help = "N: tick 0, every Nth and the last; log N: N in each power of ten"},
    {KEY(OUTPUT, "checkpoint_every", SCHEDULE, output.checkpoints), FROM_TO(1, AFF_MAX_TICKS),
     .words = schedules, FREE, .fallback = "last",
     .help = "N: every Nth and the last; the newest two are kept"},
    {KEY(OUTPUT, "checkpoint_interval", DURATION, output.checkpoint_interval), FREE, .fallback = "15:00",
     .help = "also checkpoint after this much wall time, written as for Slurm"},
    {KEY(OUTPUT, "stats_every", SCHEDULE, output.stats), FROM_TO(1, AFF_MAX_TICKS), .words = schedules,
     FREE_OR_LOG, .fallback = "10",
     .help = "N: tick 0, every Nth and the last; log N: N in each power of ten"},
    {KEY(OUTPUT, "afflates", WORD, output.afflates), .words = aff_stored_words, FREE, .fallback = "all",
     .help = "which afflates a snapshot holds"},
    {KEY(OUTPUT, "fields", FIELDS, output), .words = aff_mesh_words, FREE, .fallback = "all",
     .help = "the meshes to write; also all, none, density.POPULATION and any [field.NAME]"},
    {KEY(OUTPUT, "compress", INT, output.compress), FROM_TO(0, 9), FREE, .fallback = "0",
     .help = "deflate level"},
    {KEY(OUTPUT, "trips", WORD, output.trips), .words = answers, .flags = AFF_KEY_UNLESS_ZERO,
     .fallback = "no", .help = "whether trips.csv lists the riders' journeys"},
};

_Static_assert(AFF_COUNT_OF(aff_keys) == AFF_KEY_COUNT, "AFF_KEY_COUNT must follow the table");
_Static_assert((int)AFF_KEY_COUNT <= AFF_MAX_KEYS, "raise AFF_MAX_KEYS");

aff_key aff_key_in_units(const aff_key *key, const aff_settings *settings) {
    aff_key scaled = *key;
    if (key->unit == AFF_AS_IT_IS || !aff_has_units(&settings->units))
        return scaled;
    const aff_space *space = &settings->space;
    const double region = aff_shortest_spacing(space), dt = settings->units.dt;
    const double longest = AFF_MAX(AFF_MAX(space->size[0], space->size[1]), space->size[2]);
    const double units[] = {[AFF_REGIONS] = region,
                            [AFF_FAR_REGIONS] =
                                settings->units.has_size ? longest / AFF_MAX_REGIONS_PER_AXIS : 1,
                            [AFF_REGIONS_A_TICK] = region / dt,
                            [AFF_A_TICK] = 1 / dt,
                            [AFF_VOLUMES] = aff_region_volume(space),
                            [AFF_A_VOLUME] = 1 / aff_region_volume(space)};
    scaled.low *= units[key->unit];
    scaled.high *= units[key->unit];
    return scaled;
}

const char *aff_field_key_idle(const aff_key *key, const aff_formula_field *field) {
    const size_t member = key->offset;
    const bool has_frames = field->frame_time > 0;
    if (member == offsetof(aff_formula_field, reach))
        return NULL;
    if (member == offsetof(aff_formula_field, smoothing))
        return field->sum ? NULL : "it is for a field with 'sum'; any other spreads by 'diffusion'";
    if (field->sum)
        return AFF_SUM_HAS_FEW_KEYS;
    if (member == offsetof(aff_formula_field, diffusion))
        return has_frames ? "a field with 'frame_time' follows its frames, and has no other dynamics" : NULL;
    if (member == offsetof(aff_formula_field, file))
        return field->start ? "give start or file, not both" : NULL;
    if (!field->file)
        return "it is for a field's file, and this field has no 'file'";
    if (member == offsetof(aff_formula_field, repeats))
        return has_frames ? NULL : "it is for a series of frames, and this field has no 'frame_time'";
    if (member == offsetof(aff_formula_field, frame_time) && (field->change || field->decay || field->held))
        return "a field that follows frames has no other dynamics, so no 'change', 'decay' or 'held'";
    return NULL;
}

bool aff_key_belongs(const aff_key *key, aff_section section) {
    return key->section == section || (section == AFF_IN_POPULATION && key->flags & AFF_KEY_OVERRIDABLE);
}

const aff_key *aff_key_find(aff_section section, const char *name) {
    for (const aff_key *key = aff_keys; key < aff_keys + AFF_KEY_COUNT; key++)
        if (aff_key_belongs(key, section) && strcasecmp(key->name, name) == 0)
            return key;
    return NULL;
}

void *aff_key_field(const aff_key *key, const aff_settings *settings, const aff_population *population) {
    if (!population)
        return (char *)settings + key->offset;
    if (key->section == AFF_IN_RULES)
        return (char *)&population->rules + (key->offset - offsetof(aff_settings, rules));
    return (char *)population + key->offset;
}

const struct aff_formula **aff_key_schedule(const aff_key *key, const aff_rules *rules) {
    return &((aff_rules *)rules)
                ->schedules.in_order[(key->offset - offsetof(aff_settings, rules)) / sizeof(double)];
}

const struct aff_formula *aff_key_schedule_of(const aff_key *key, const aff_settings *settings,
                                              const aff_population *population) {
    return aff_key_takes_schedule(key)
               ? *aff_key_schedule(key, population ? &population->rules : &settings->rules)
               : NULL;
}
