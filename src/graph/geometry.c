#include "graph/geometry.h"

#include "core/c_locale.h"
#include "core/number.h"
#include "graph/json_cursor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Far beyond any space, and small enough that no sum of lengths overflows. */
static const double largest_number = 1e15;
static const double least_speed = 1e-6;
static const char blanks[] = " \t\r\n";

typedef struct surveyor {
    aff_geometry *geometry;
    aff_faults *faults;
} surveyor;

static bool take_number(const char **text, double *number) {
    return aff_number_take(text, number) && fabs(*number) <= largest_number;
}

static bool take_point(const char **text, aff_point *point) {
    for (int axis = 0; axis < 3; axis++) {
        /* A comma needs a space after it, since "1,5" may be one number. */
        *text += axis > 0 && **text == ',';
        if ((axis > 0 && !strspn(*text, blanks)) || !take_number(text, &point->at[axis]))
            return false;
    }
    return true;
}

static bool is_used_up(aff_string value, const char *text) {
    return text + strspn(text, blanks) == value.bytes + value.size;
}

static aff_string metadata_of(const aff_entity *entity, const char *key) {
    return aff_json_string(json_object_get(entity->metadata, key));
}

static void report(const surveyor *self, aff_graph_kind kind, const aff_entity *entity, const char *key,
                   const char *form) {
    aff_graph_fault fault = {.test = AFF_GRAPH_GEOMETRY, .kind = kind, .id = entity->id, .slot = AFF_NO_SLOT};
    aff_faults_add(self->faults, fault, "%s is %q, but must be %s", key, metadata_of(entity, key), form);
}

static aff_point read_position(const surveyor *self, const aff_entity *node) {
    aff_string value = metadata_of(node, "afflate.position");
    const char *text = value.bytes;
    aff_point point;
    if (text && take_point(&text, &point) && is_used_up(value, text))
        return point;
    if (text)
        report(self, AFF_GRAPH_NODE, node, "afflate.position", "\"x y z\": three numbers within 1e15 of 0");
    return (aff_point){{NAN, NAN, NAN}};
}

/* Appends the bends to the points. False when memory is short. */
static bool read_bends(const surveyor *self, const aff_entity *section) {
    aff_buffer *points = &self->geometry->points;
    aff_string value = metadata_of(section, "afflate.via");
    size_t before = points->size;
    for (const char *text = value.bytes; text && !is_used_up(value, text);) {
        aff_point point;
        bool is_point = take_point(&text, &point);
        text += strspn(text, blanks);
        if (!is_point || (*text != ';' && !is_used_up(value, text))) {
            report(self, AFF_GRAPH_SECTION, section, "afflate.via",
                   "\"x y z; x y z\": points of three numbers within 1e15 of 0");
            points->size = before;
            break;
        }
        text += *text == ';';
        if (!aff_buffer_append(points, &point, sizeof point))
            return false;
    }
    return true;
}

static bool read_length(const surveyor *self, const aff_entity *section, double *length) {
    aff_string value = metadata_of(section, "afflate.length");
    const char *text = value.bytes;
    if (text && take_number(&text, length) && is_used_up(value, text) && *length >= 0) {
        *length = fabs(*length); /* "-0" */
        return true;
    }
    if (text)
        report(self, AFF_GRAPH_SECTION, section, "afflate.length", "one number from 0 to 1e15");
    return false;
}

static double read_speed(const surveyor *self, const aff_entity *section) {
    aff_string value = metadata_of(section, "afflate.speed");
    const char *text = value.bytes;
    double speed;
    if (text && take_number(&text, &speed) && is_used_up(value, text) && speed >= least_speed && speed <= 1)
        return speed;
    if (text)
        report(self, AFF_GRAPH_SECTION, section, "afflate.speed", "one number from 1e-6 to 1");
    return 1;
}

static bool measure_section(const surveyor *self, const aff_graph_section *section) {
    aff_geometry *geometry = self->geometry;
    size_t index = section->entity.index, before = geometry->points.size;
    aff_point ends[2] = {{{NAN}}, {{NAN}}};
    for (int side = 0; side < 2 && section->nodes[0]; side++)
        ends[side] = geometry->positions[section->nodes[side]->entity.index];
    if (!aff_buffer_append(&geometry->points, &ends[0], sizeof *ends) ||
        !read_bends(self, &section->entity) || !aff_buffer_append(&geometry->points, &ends[1], sizeof *ends))
        return false;
    bool is_drawn = !isnan(ends[0].at[0]) && !isnan(ends[1].at[0]);
    if (!is_drawn)
        geometry->points.size = before;
    geometry->first_point[index + 1] = geometry->points.size / sizeof(aff_point);
    bool is_given = read_length(self, &section->entity, &geometry->lengths[index]);
    if (!is_given)
        geometry->lengths[index] = is_drawn ? aff_geometry_drawn_length(geometry, index) : 1;
    geometry->is_measured[index] = is_given || is_drawn;
    geometry->durations[index] = geometry->lengths[index] / read_speed(self, &section->entity);
    return true;
}

static void keep_first_fault(void *context, const aff_graph_fault *fault) {
    aff_error *first = context;
    if (first->status == AFF_OK)
        aff_graph_error(first, AFF_BAD_INPUT, "%s %q: %s", aff_graph_kind_names[fault->kind], fault->id,
                        fault->reason);
}

static bool survey(aff_geometry *geometry, const aff_graph *graph, aff_faults *faults) {
    size_t nodes = aff_graph_count(graph, AFF_GRAPH_NODE),
           sections = aff_graph_count(graph, AFF_GRAPH_SECTION);
    *geometry = (aff_geometry){.positions = calloc(nodes + 1, sizeof(aff_point)),
                               .lengths = calloc(sections + 1, sizeof(double)),
                               .is_measured = calloc(sections + 1, sizeof(bool)),
                               .durations = calloc(sections + 1, sizeof(double)),
                               .first_point = calloc(sections + 1, sizeof(uint64_t))};
    surveyor self = {geometry, faults};
    locale_t callers = aff_locale_enter();
    bool done = geometry->positions && geometry->lengths && geometry->is_measured && geometry->durations &&
                geometry->first_point;
    for (size_t i = 0; done && i < nodes; i++)
        geometry->positions[i] = read_position(&self, &aff_node_at(graph, i)->entity);
    for (size_t i = 0; done && i < sections; i++)
        done = measure_section(&self, aff_section_at(graph, i));
    aff_locale_leave(callers);
    return done && !faults->out_of_memory;
}

aff_status aff_geometry_read(aff_geometry *geometry, aff_graph *graph, aff_faults *faults, aff_error *error) {
    aff_graph_sort(graph);
    aff_error first = {0};
    aff_faults refusals = {.visit = keep_first_fault, .context = &first};
    aff_status status = AFF_OK;
    if (!survey(geometry, graph, faults ? faults : &refusals))
        status = aff_out_of_memory(error, "the model's geometry");
    else if (first.status != AFF_OK)
        status = aff_fail(error, AFF_BAD_INPUT, "%s", aff_error_message(&first));
    aff_error_clear(&first);
    return status;
}

void aff_geometry_free(aff_geometry *geometry) {
    free(geometry->positions);
    free(geometry->lengths);
    free(geometry->is_measured);
    free(geometry->durations);
    free(geometry->first_point);
    aff_buffer_free(&geometry->points);
    *geometry = (aff_geometry){0};
}

bool aff_section_is_inner(const aff_graph_section *section) {
    return json_object_get(section->entity.metadata, "afflate.inner") != NULL;
}

double aff_point_distance(const aff_point *a, const aff_point *b) {
    double square = 0;
    for (int axis = 0; axis < 3; axis++)
        square += (b->at[axis] - a->at[axis]) * (b->at[axis] - a->at[axis]);
    return sqrt(square);
}

double aff_geometry_drawn_length(const aff_geometry *geometry, size_t section) {
    size_t count;
    const aff_point *points = aff_geometry_points(geometry, section, &count);
    double length = 0;
    for (size_t i = 1; i < count; i++)
        length += aff_point_distance(&points[i - 1], &points[i]);
    return length;
}
