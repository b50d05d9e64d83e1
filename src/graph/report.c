#include "graph/report.h"

#include "core/buffer.h"

typedef struct listing {
    FILE *out;
    size_t count;
} listing;

static const char *boolean(bool value) {
    return value ? "true" : "false";
}

static const char *yes_or_no(bool value) {
    return value ? "yes" : "no";
}

static void print_fault(void *context, const aff_graph_fault *fault) {
    static const char *const headings[AFF_GRAPH_TESTS] = {"incomplete",   "incorrect", "unroutable",
                                                          "bad geometry", "trap",      "unridable"};
    listing *list = context;
    fputs(headings[fault->test], list->out);
    if (fault->id.bytes)
        aff_graph_print(list->out, ": %s %q", aff_graph_kind_names[fault->kind], fault->id);
    if (fault->slot != AFF_NO_SLOT)
        fprintf(list->out, ", slot %d", fault->slot);
    fprintf(list->out, ": %s\n", fault->reason);
}

static void print_fault_as_json(void *context, const aff_graph_fault *fault) {
    listing *list = context;
    fprintf(list->out, "%s\n    {\"check\": \"%s\"", list->count++ ? "," : "",
            aff_graph_test_names[fault->test]);
    if (fault->id.bytes)
        aff_graph_print(list->out, ", \"%s\": %q", aff_graph_kind_names[fault->kind], fault->id);
    if (fault->slot != AFF_NO_SLOT)
        fprintf(list->out, ", \"slot\": %d", fault->slot);
    aff_graph_print(list->out, ", \"reason\": %q}", aff_string_of(fault->reason));
}

static void open_json(aff_graph *graph, FILE *out) {
    fputc('{', out);
    for (aff_graph_kind kind = 0; kind <= AFF_GRAPH_DESTINATION; kind++)
        fprintf(out, "\n  \"%ss\": %zu,", aff_graph_kind_names[kind], aff_graph_count(graph, kind));
    fputs("\n  \"addresses\": [", out);
    for (size_t i = 0; i < aff_graph_count(graph, AFF_GRAPH_DESTINATION); i++)
        aff_graph_print(out, "%s%q", i ? ", " : "", aff_graph_id(graph, AFF_GRAPH_DESTINATION, i));
    fputs("],\n  \"faults\": [", out);
}

aff_status aff_graph_report_checks(aff_graph *graph, bool as_json, aff_rider_check *riders, FILE *out,
                                   aff_graph_verdict *verdict, bool *ridable, aff_error *error) {
    static const char *const names[] = {"complete", "correct", "routable", "navigable", "ridable"};
    listing list = {out, 0};
    aff_faults faults = {.visit = as_json ? print_fault_as_json : print_fault, .context = &list};
    bool navigable;
    if (as_json)
        open_json(graph, out);
    AFF_TRY(aff_graph_check(graph, faults.visit, &list, verdict, error));
    AFF_TRY(aff_graph_check_navigable(graph, faults.visit, &list, &navigable, error));
    if (riders)
        AFF_TRY(riders(graph, &faults, error));
    *ridable = !faults.failed[AFF_GRAPH_RIDERS];
    /* Parts that meet only at a centroid have no trap, but no route either. */
    navigable &= verdict->routable;
    const bool holds[] = {verdict->complete, verdict->correct, verdict->routable, navigable, *ridable};
    if (as_json)
        fputs(list.count ? "\n  ]" : "]", out);
    for (aff_graph_kind kind = 0; !as_json && kind <= AFF_GRAPH_DESTINATION; kind++)
        fprintf(out, "%s%ss: %zu", kind ? ", " : "", aff_graph_kind_names[kind],
                aff_graph_count(graph, kind));
    for (size_t i = 0; i < AFF_COUNT_OF(names) - !riders; i++)
        if (as_json)
            fprintf(out, ",\n  \"%s\": %s", names[i], boolean(holds[i]));
        else
            fprintf(out, "%s%s: %s", i ? ", " : "\n", names[i], yes_or_no(holds[i]));
    fputs(as_json ? "\n}\n" : "\n", out);
    return AFF_OK;
}

aff_status aff_graph_report_check(aff_graph *graph, bool as_json, FILE *out, aff_graph_verdict *verdict,
                                  aff_error *error) {
    bool ridable;
    return aff_graph_report_checks(graph, as_json, NULL, out, verdict, &ridable, error);
}

static void report_route_as_json(const aff_route *route, FILE *out) {
    aff_graph_print(out, route->leg_count ? "{\n  \"length\": %g," : "{\n  \"length\": null,", route->length);
    fprintf(out, "\n  \"hop_counts\": %s,\n  \"unmeasured\": %zu,\n  \"sections\": [",
            boolean(route->leg_count && route->unmeasured == route->leg_count), route->unmeasured);
    for (size_t i = 0; i < route->leg_count; i++)
        aff_graph_print(out, "%s%q", i ? ", " : "", route->legs[i].section);
    fputs("],\n  \"backward\": [", out);
    for (size_t i = 0; i < route->leg_count; i++)
        fprintf(out, "%s%s", i ? ", " : "", boolean(route->legs[i].backward));
    fputs("],\n  \"switches\": [", out);
    for (size_t i = 0, count = 0; i < route->leg_count; i++)
        if (route->legs[i].setting.node.bytes)
            aff_graph_print(out, "%s{\"node\": %q, \"slot\": %d}", count++ ? ", " : "",
                            route->legs[i].setting.node, route->legs[i].setting.slot);
    fputs("]\n}\n", out);
}

void aff_graph_report_route(const aff_route *route, bool as_json, FILE *out) {
    if (as_json)
        report_route_as_json(route, out);
    if (as_json || !route->leg_count)
        return;
    for (const aff_route_leg *leg = route->legs; leg < route->legs + route->leg_count; leg++) {
        aff_graph_print(out, "section %q%s\n", leg->section, leg->backward ? ", backward" : "");
        if (leg->setting.node.bytes)
            aff_graph_print(out, "  switch %q: slot %d (%s)\n", leg->setting.node, leg->setting.slot,
                            leg->setting.slot == 1 ? "straight" : "diverging");
    }
    fprintf(out, "length: %.10g", route->length);
    if (route->unmeasured == route->leg_count)
        fputs(" (only a hop count: these sections have no afflate.length or positions)", out);
    else if (route->unmeasured)
        fprintf(out, " (partly a hop count: %zu of these sections have no length, and count as 1)",
                route->unmeasured);
    fputc('\n', out);
}
