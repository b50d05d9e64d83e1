/* What a run is asked to do, as plain structs. config/ fills and checks them, and owns their memory. */
#ifndef AFF_CORE_SETTINGS_H
#define AFF_CORE_SETTINGS_H

#include <afflate/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <strings.h>

enum { AFF_MAX_REGIONS_PER_AXIS = 65536, AFF_MAX_POPULATIONS = 255, AFF_MAX_SMOOTHING = 4 };
enum { AFF_MAX_REACH = 16 }; /* of a field, in regions */
enum { AFF_MAX_KEYS = 128 };
/* Every rank holds the traced ids, and rank 0 a whole row of them. */
enum { AFF_MAX_TRACED = 20000000 };

/* Integer statistics carry 24 fraction bits, which leaves 39 for the number of afflates. */
#define AFF_MAX_AFFLATES (UINT64_C(1) << 38)
/* The generator's counter has 48 bits for the tick. */
#define AFF_MAX_TICKS (UINT64_C(1) << 47)
/* Bounds on weights, the background and the rules' strengths, which keep a tick's floats finite. */
#define AFF_MAX_WEIGHT 1e9
#define AFF_MAX_STRENGTH 1e6
/* Of pairs, in regions. */
#define AFF_SHORTEST_RANGE 0x1p-10
#define AFF_LONGEST_RANGE 4
/* A limit in the user's units is a quotient, so a value that is meant to equal it may lie this much above. */
#define AFF_LIMIT_SLACK 0x1p-40

typedef enum aff_boundary { AFF_PERIODIC, AFF_REFLECT, AFF_OPEN, AFF_SLIDE } aff_boundary;
typedef enum aff_sampling { AFF_SAMPLE_REGION, AFF_SAMPLE_NEIGHBOURS } aff_sampling;
typedef enum aff_interpolation { AFF_INTERPOLATE_NEAREST, AFF_INTERPOLATE_LINEAR } aff_interpolation;
typedef enum aff_noise { AFF_NOISE_UNIFORM, AFF_NOISE_GAUSSIAN } aff_noise;
typedef enum aff_contact { AFF_CONTACT_SLIDE, AFF_CONTACT_REFLECT } aff_contact;

typedef struct aff_space {
    uint32_t regions[3]; /* regions[2] is 1 in two dimensions */
    aff_boundary boundary[3];
    double size[3]; /* in the user's unit. In two dimensions, z is one region deep */
} aff_space;

enum { AFF_LABEL_BYTES = 32 };

typedef struct aff_units {
    double dt;
    bool has_size, has_dt;                               /* whether space.size and run.dt were given */
    char length[AFF_LABEL_BYTES], time[AFF_LABEL_BYTES]; /* labels, which may be empty */
} aff_units;

/** Whether lengths and times are anything but regions and ticks. */
static inline bool aff_has_units(const aff_units *units) {
    return units->has_size || units->has_dt;
}

struct aff_formula;
struct aff_formulas;

enum { AFF_SCHEDULED_RULES = 6 };

typedef struct aff_rules {
    double slowing, floor, refraction, polarity, alignment, scatter;
    int steepness;
    /* Not NULL where the number above follows the tick; config/schedules.h then gives its values. */
    union {
        struct {
            const struct aff_formula *slowing, *floor, *refraction, *polarity, *alignment, *scatter;
        };
        const struct aff_formula *in_order[AFF_SCHEDULED_RULES];
    } schedules;
} aff_rules;

typedef struct aff_range {
    double low, high;
} aff_range;

typedef enum aff_shape { AFF_BOX, AFF_SPHERE, AFF_GAUSSIAN } aff_shape;
typedef enum aff_spread { AFF_SPREAD_RANDOM, AFF_SPREAD_LATTICE } aff_spread;
typedef enum aff_heading {
    AFF_HEAD_RANDOM,
    AFF_HEAD_INWARD,
    AFF_HEAD_OUTWARD,
    AFF_HEAD_DIRECTION
} aff_heading;
typedef enum aff_arrival { AFF_ARRIVAL_LEAVE, AFF_ARRIVAL_CONTINUE } aff_arrival;

typedef enum aff_wrap { AFF_WRAP_NEAR, AFF_WRAP_ANY } aff_wrap;

/** How a table's numbers become regions and ticks. */
typedef struct aff_table_units {
    double origin[3], region_size, tick_time;
} aff_table_units;

typedef struct aff_population {
    char *name;
    char *place;    /* "file:line" of its section, for messages */
    uint64_t count; /* at tick 0, with `density` already turned into it; 0 with `file` */
    double density; /* if that was given. With walls it counts the free part of the shape alone, and `count`
                       is then a bound */
    double rate;
    uint64_t first_tick, last_tick; /* of its emitter; 0 for no limit */
    aff_shape shape;
    aff_spread placement;
    double min[3], max[3], centre[3], size;
    bool has_centre;
    aff_heading heading;
    double direction[3];
    aff_range speed, weight, pta;
    double radius;
    uint64_t chain; /* the beads in each, or 0 */
    double chain_spacing;
    aff_rules rules; /* [rules] with this population's overrides */
    char *file, *selection;
    aff_table_units units;
    aff_wrap wrap;
    char *from, *to, *demand; /* riders have the first two, or the last */
    aff_arrival arrival;
    bool given[AFF_MAX_KEYS]; /* read through aff_config_is_given */
} aff_population;

static inline bool aff_population_rides(const aff_population *population) {
    return population->from || population->demand;
}

/** On how many of the ticks from 1 to `tick` the population's emitter works. */
static inline uint64_t aff_emitting_ticks(const aff_population *population, uint64_t tick) {
    const uint64_t last =
        population->last_tick && population->last_tick < tick ? population->last_tick : tick;
    const uint64_t before = population->first_tick ? population->first_tick - 1 : 0;
    return last > before ? last - before : 0;
}

typedef enum aff_when { AFF_WHEN_LAST, AFF_WHEN_NEVER, AFF_WHEN_EVERY, AFF_WHEN_LOG } aff_when;
typedef struct aff_schedule {
    aff_when when;
    uint64_t every; /* ticks apart, or for AFF_WHEN_LOG the ticks in each power of ten */
} aff_schedule;

typedef enum aff_stored { AFF_STORE_ALL, AFF_STORE_SELECTED, AFF_STORE_NONE } aff_stored;

/* Before a population's name, in that of its mesh. */
#define AFF_DENSITY_PREFIX "density."

enum aff_mesh {
    AFF_MESH_COUNT = 1,
    AFF_MESH_DENSITY = 2,
    AFF_MESH_POLARITY = 4,
    AFF_MESH_WIND = 8,
    AFF_MESH_GRADIENT = 16,
    AFF_MESH_ALL = 31
};

typedef struct aff_output {
    char *directory;
    aff_schedule snapshots, checkpoints, stats;
    double checkpoint_interval; /* seconds of wall time; 0 for none */
    aff_stored afflates;
    unsigned meshes;     /* of enum aff_mesh */
    uint32_t own_fields; /* a bit for each [field.NAME]; one that evolves is stored in any case */
    bool population_density[AFF_MAX_POPULATIONS];
    int compress;
    int trips; /* whether they are logged */
} aff_output;

typedef struct aff_option {
    char *key, *value;
} aff_option;

struct aff_model;

/** Lengths and times are in the user's units. Paths are ready to open from the current folder, and NULL when
 * not given. */
typedef struct aff_settings {
    aff_space space;
    aff_units units;
    bool has_chosen_regions; /* see config/regions.h */
    uint64_t ticks, seed, balance_every;
    double walltime;       /* seconds; 0 for none */
    uint32_t tile_regions; /* a power of two; 0 to follow the afflates */
    uint64_t first_id;
    char *start; /* the snapshot to branch from */
    aff_sampling sampling;
    aff_interpolation interpolation;
    int smoothing;
    char *background_file, *background_dataset;
    double largest_weight; /* that a rule may assign; 0 for the largest at the start */
    aff_rules rules;
    aff_noise noise;
    char *plugin;
    aff_option *plugin_options;
    size_t plugin_option_count;
    aff_population *populations;
    size_t population_count;
    struct aff_formulas *formulas;    /* NULL if there are none */
    double within;                    /* only while a pair section's is read */
    char *walls_file, *walls_dataset; /* their shape, unless that is among the formulas */
    aff_contact contact;
    int are_walls_transparent;
    uint64_t sleef,
        sleef_before; /* fingerprints: of this build if the run calls it, and as the text gave it; or 0 */
    char *graph_file;
    char *bonds_file;
    char *trace_selection, *trace_where;
    uint64_t trace_sample, trace_later, trace_later_among;
    aff_schedule trace_every;
    aff_output output;
    bool given[AFF_MAX_KEYS];  /* read through aff_config_is_given */
    bool inherits_short_steps; /* from an earlier run, whose speeds these settings do not show. No key sets it
                                */
    bool is_driven;            /* by a host program, which may step past `ticks`. No key sets it */
    bool keeps_tiles; /* their size, since a host program may make room for its blocks. No key sets it */
    /* An aff_model_part that a program adds to the built-in ones. No key sets it. */
    aff_status (*extra_part)(struct aff_model *model, const struct aff_settings *settings, aff_error *error);
} aff_settings;

/** The index of the population with this name, in any case, or population_count. */
static inline size_t aff_population_index(const aff_settings *settings, const char *name) {
    size_t index = 0;
    while (index < settings->population_count && strcasecmp(settings->populations[index].name, name) != 0)
        index++;
    return index;
}

static inline bool aff_has_riders(const aff_settings *settings) {
    for (size_t i = 0; i < settings->population_count; i++)
        if (aff_population_rides(&settings->populations[i]))
            return true;
    return false;
}

static inline bool aff_is_tracing(const aff_settings *settings) {
    return settings->trace_selection || settings->trace_where || settings->trace_sample ||
           settings->trace_later;
}

#endif
