#include "cli/commands.h"
#include "cli/ridable.h"
#include "graph/dot.h"
#include "graph/names.h"
#include "graph/report.h"
#include "graph/table.h"
#include "store/graph_source.h"

#include <string.h>

static const char usage[] =
    "Usage: afflate graph check MODEL [--riders] [--json]\n"
    "       afflate graph route MODEL FROM TO [--json]\n"
    "       afflate graph route MODEL --from-section ID TO [--json]\n"
    "       afflate graph table|format|dot MODEL\n"
    "MODEL is a track network: a PRW JSON file, or a snapshot that holds one.\n\n"
    "  check   list each fault; exit 0 if the model is correct and 1 if not\n"
    "          --riders: also all that would make a run with riders refuse it, which exits 1 too\n"
    "  route   the fastest legal route between two addresses; exit 1 if there is none\n"
    "  table   CSV of the slot to take at each MOTORIZED node for each destination, and the distance\n"
    "  format  the model as canonical JSON\n"
    "  dot     a Graphviz drawing, with faults in red\n\n"
    "A name that only one destination has serves as its address.\n"
    "A refused file or an unknown address exits 2. Put -- before addresses that start with --.\n";

enum { ACTION, MODEL, FIRST_ADDRESS, MOST_WORDS = FIRST_ADDRESS + 2 };

typedef struct request {
    const char *words[MOST_WORDS];
    int word_count;
    const char *from_section;
    bool as_json, for_riders, wants_help;
} request;

static aff_status check(aff_graph *graph, const request *asked, aff_error *error) {
    aff_graph_verdict verdict;
    bool ridable;
    AFF_TRY(aff_graph_report_checks(graph, asked->as_json, asked->for_riders ? aff_check_ridable : NULL,
                                    stdout, &verdict, &ridable, error));
    return verdict.correct && ridable ? AFF_OK : AFF_FAILED;
}

static aff_status route(aff_graph *graph, const request *asked, aff_error *error) {
    aff_string origin = aff_string_of(asked->from_section);
    if (!asked->from_section) {
        aff_entity *from;
        aff_string address = aff_string_of(asked->words[FIRST_ADDRESS]);
        AFF_TRY(aff_graph_find_destination(graph, address, &from, error));
        origin = ((aff_graph_destination *)from)->section->entity.id;
    }
    aff_router *router;
    AFF_TRY(aff_router_create(graph, &router, error));
    aff_route found;
    aff_string to = aff_string_of(asked->words[asked->word_count - 1]);
    aff_status status = aff_router_find(router, origin, to, &found, error);
    if (status != AFF_BAD_INPUT)
        aff_graph_report_route(&found, asked->as_json, stdout);
    aff_router_destroy(router);
    return status;
}

static aff_status table(aff_graph *graph, const request *asked, aff_error *error) {
    (void)asked;
    aff_router *router;
    AFF_TRY(aff_router_create(graph, &router, error));
    aff_status status = aff_router_write_table(router, stdout, error);
    aff_router_destroy(router);
    return status;
}

static aff_status format(aff_graph *graph, const request *asked, aff_error *error) {
    (void)asked;
    return aff_graph_write(graph, stdout, error);
}

static aff_status dot(aff_graph *graph, const request *asked, aff_error *error) {
    (void)asked;
    return aff_graph_write_dot(graph, stdout, error);
}

static const struct action {
    const char *name;
    aff_status (*run)(aff_graph *graph, const request *asked, aff_error *error);
    int addresses;
    bool has_json;
} actions[] = {{"check", check, 0, true},
               {"route", route, 2, true},
               {"table", table, 0, false},
               {"format", format, 0, false},
               {"dot", dot, 0, false}};

#define refuse_usage(error, format, ...)                                                                     \
    aff_fail((error), AFF_BAD_INPUT, format "; see 'afflate graph --help'", __VA_ARGS__)

/* Not getopt, which would take an address such as -1.2 for options. */
static aff_status read_arguments(int argc, char **argv, request *asked, aff_error *error) {
    static const char joined[] = "--from-section=";
    bool has_options = true;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (!has_options || (strncmp(word, "--", 2) != 0 && strcmp(word, "-h") != 0)) {
            if (asked->word_count == MOST_WORDS)
                return refuse_usage(error, "unexpected argument '%s'", word);
            asked->words[asked->word_count++] = word;
        } else if (strcmp(word, "--") == 0) {
            has_options = false;
        } else if (strcmp(word, "--json") == 0) {
            asked->as_json = true;
        } else if (strcmp(word, "--riders") == 0) {
            asked->for_riders = true;
        } else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
            asked->wants_help = true;
        } else if (strncmp(word, joined, strlen(joined)) == 0) {
            asked->from_section = word + strlen(joined);
        } else if (strcmp(word, "--from-section") != 0) {
            return refuse_usage(error, "unknown option '%s'", word);
        } else if (!(asked->from_section = argv[++i])) {
            return refuse_usage(error, "%s needs a section's id", word);
        }
    }
    return AFF_OK;
}

static aff_status find_action(const request *asked, const struct action **found, aff_error *error) {
    if (!asked->word_count)
        return refuse_usage(error, "%s needs an action and a model", "graph");
    const struct action *action = actions, *end = actions + AFF_COUNT_OF(actions);
    while (action < end && strcmp(action->name, asked->words[ACTION]) != 0)
        action++;
    if (action == end)
        return refuse_usage(error, "unknown action '%s'", asked->words[ACTION]);
    if (asked->as_json && !action->has_json)
        return refuse_usage(error, "%s has no option --json", action->name);
    if (asked->for_riders && action->run != check)
        return refuse_usage(error, "%s has no option --riders", action->name);
    if (asked->from_section && !action->addresses)
        return refuse_usage(error, "%s has no option --from-section", action->name);
    if (asked->word_count != FIRST_ADDRESS + action->addresses - (asked->from_section != NULL))
        return refuse_usage(error, "%s takes %s", action->name,
                            action->addresses ? "MODEL FROM TO, or MODEL --from-section ID TO" : "one MODEL");
    *found = action;
    return AFF_OK;
}

static aff_status serve(const request *asked, aff_error *error) {
    const struct action *action;
    AFF_TRY(find_action(asked, &action, error));
    const char *path = asked->words[MODEL];
    aff_buffer text = {0};
    aff_graph *graph = NULL;
    aff_status status = aff_graph_source_read(path, &text, error);
    if (status == AFF_OK)
        status = aff_graph_parse((aff_string){text.bytes, text.size}, path, &graph, error);
    aff_buffer_free(&text);
    if (status == AFF_OK) {
        status = action->run(graph, asked, error);
        aff_graph_blame(path, error->status, error);
    }
    aff_graph_destroy(graph);
    return status;
}

int aff_command_graph(int argc, char **argv) {
    aff_error error = {0};
    request asked = {0};
    aff_status status = read_arguments(argc, argv, &asked, &error);
    if (status == AFF_OK && asked.wants_help)
        fputs(usage, stdout);
    else if (status == AFF_OK)
        status = serve(&asked, &error);
    /* A failed check has already printed its findings, so it gets no error message. */
    return error.status == AFF_OK ? (int)status : aff_command_report(&error);
}
