/* Formulas in a configuration: the programs that come out, $( ), schedules, --set, and the stored text. */
#include "config/config.h"
#include "config/schedules.h"
#include "support/harness.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SPACE "[space]\nregions = 8 8\n[run]\nticks = 5\n"
#define CROWD SPACE "[population.A]\ncount = 1\n[population.b ;c]\ncount = 1\n[population.d]\ncount = 1\n"

static const char model[] = "[rule.B ;c]\n"
                            "t = push.y + if(quiet, flock.x, 0)\n"
                            "Heading = heading + vec(t,   ; (sideways\n"
                            "\n"
                            "                        memory.X)\n"
                            "population = if(uniform() < 0.50, 'a', 'b ;c')\n"
                            "[rule.d]\n"
                            "[rule]\n"
                            "age = \"age + crowd\"\n"
                            "[neighbours]\n"
                            "close = (sigma / distance)**6\n"
                            "flock = other.heading\n"
                            "push = close * offset\n"
                            "crowd = other.age > 1\n"
                            "Within = $(sigma)\n"
                            "[attributes]\n"
                            "age = 0\n"
                            "memory = age * direction()\n"
                            "[parameters]\n"
                            "sigma = 1 / L\n"
                            "L = 2\n"
                            "quiet = 0\n"
                            "[observe]\n"
                            "memory = memory\n"
                            "speed = speed\n"
                            "[rules]\n"
                            "scatter = $(0.5 - tick / 10)\n" CROWD "scatter = 0.5\nfloor = $(tick / L)\n";

static aff_settings parse(const char *text, const char *override) {
    aff_settings settings;
    aff_error error = {0};
    if (aff_config_parse("m.ini", text, strlen(text), &override, override != NULL, &settings, &error) !=
        AFF_OK)
        printf("\n%s\n", aff_error_message(&error));
    CU_ASSERT_EQUAL_FATAL(error.status, AFF_OK);
    return settings;
}

static bool reads(const aff_program *program, aff_quantity quantity, int index, bool is_other) {
    for (const aff_program_input *input = program->inputs; input < program->inputs + program->input_count;
         input++)
        if (input->quantity == quantity && input->index == index && input->is_other == is_other)
            return true;
    return false;
}

static void programs_list_only_what_is_needed(void) {
    aff_settings settings = parse(model, NULL);
    const aff_formulas *formulas = settings.formulas;
    const aff_program *pairs = formulas->pairs->for_ticks.program, *common = formulas->rules[0],
                      *own = formulas->rules[1];
    CU_ASSERT(pairs && common && own && !formulas->rules[2] && formulas->pairs->within == 0.5);
    if (!pairs || !common || !own)
        return;
    CU_ASSERT_FATAL(formulas->pairs->for_ticks.count == 2 && pairs->input_count == 4 &&
                    pairs->output_count == 3);
    CU_ASSERT(reads(pairs, AFF_QUANTITY_DISTANCE, AFF_INVERSE_SQUARE, false) &&
              reads(pairs, AFF_QUANTITY_OFFSET, 1, false) && reads(pairs, AFF_QUANTITY_ATTRIBUTE, 0, false) &&
              reads(pairs, AFF_QUANTITY_ATTRIBUTE, 0, true));
    CU_ASSERT(!strcmp(pairs->outputs[0].name, "push") && pairs->outputs[0].line == 13);

    const aff_pair_result *results = formulas->pairs->for_ticks.results;
    CU_ASSERT(common->input_count == 3 && reads(common, AFF_QUANTITY_RESULT, results[1].numbers[0], false) &&
              !common->draws);
    CU_ASSERT(reads(common, AFF_QUANTITY_REMAINDER, 0, false) &&
              formulas->remainders == (1 | UINT64_C(3) << aff_remainder_number(AFF_QUANTITY_HEADING, 0)));
    CU_ASSERT(own->input_count == 6 && reads(own, AFF_QUANTITY_RESULT, results[0].numbers[0], false) &&
              reads(own, AFF_QUANTITY_ATTRIBUTE, 1, false) && own->draws);
    CU_ASSERT(own->output_count == 5 && own->outputs[2].quantity == AFF_QUANTITY_POPULATION &&
              own->outputs[2].line == 6);
    const aff_formula_attribute *memory = &formulas->attributes[1];
    CU_ASSERT(formulas->attribute_numbers == 3 && memory->first == 1 && memory->width == 2);
    CU_ASSERT(memory->program->input_count == 1 && reads(memory->program, AFF_QUANTITY_ATTRIBUTE, 0, false));
    CU_ASSERT_FATAL(formulas->observe->output_count == 3);
    CU_ASSERT_STRING_EQUAL(formulas->observe->outputs[1].name, "memory_y");
    aff_config_free(&settings);
}

/* The parameter `a` at that tick. */
static double value_of(const char *lines, uint64_t tick) {
    char text[300];
    snprintf(text, sizeof text, SPACE "[parameters]\na = %s\n", lines);
    aff_settings settings = parse(text, NULL);
    aff_evaluator *evaluator = aff_evaluator_make(settings.formulas, AFF_SCALAR, 1);
    aff_evaluator_set_tick(evaluator, tick);
    const double value = aff_evaluator_value(
        evaluator, aff_formulas_section(settings.formulas, AFF_ROLE_PARAMETERS, -1)->formulas, 0);
    aff_evaluator_free(evaluator);
    aff_config_free(&settings);
    return value;
}

static void parameters_have_known_values(void) {
    static const struct {
        const char *lines;
        double value;
    } cases[] = {
        {"-2^2", -4},
        {"2^3^2", 512},
        {"(-2)**3", -8},
        {"2^-2", 0.25},
        {"8 / 4 / 2 - 1 - 1", -1},
        {"not 1 < 0 and 0 or 0", 0},
        {"mod(-1, 3)", 2},
        {"mod(1, -3)", -2},
        {"if(-0.1, 1, 0 / 0)", 1},
        {"1_000 + .5e1", 1005},
        {"angle(-vec(0, 0))", 0},
        {"angle(vec(-1, 0))", M_PI},
        {"rotate(vec(1, 0), PI / 2).y", 1},
        {"cross(vec(1, 0), vec(0, 1))", 1},
        {"limit(vec(3, 4), 2.5).y", 2},
        {"unit(vec(0, 0)).x", 0},
        {"D - d\nd = 1\nD = d + 1e-12", 1 + 1e-12 - 1},
        {"v.x\nv = vec(1, 2)\nx = a", 1},
    };
    for (size_t i = 0; i < AFF_COUNT_OF(cases); i++)
        CU_ASSERT_EQUAL(value_of(cases[i].lines, 0), cases[i].value);
    CU_ASSERT_EQUAL(value_of("mod(b, 10)\nb = tick + 1", UINT64_C(100000000000006)), 7);
}

static void keys_take_formulas(void) {
    aff_settings settings =
        parse("[parameters]\nL = 7.5\nH = 1\nv = vec(0.25, 1)\n"
              "[space]\nregions = $(L), $( L - 0.01 ) $(H)\n"
              "[run]\nticks = $(2 * ; twice\n L) ; in all\n"
              "[ambient]\nlargest_weight = $(L)\n"
              "[rules]\nplugin = a.so\n[plugin]\nrate = $(L / 2)\n"
              "[population.a]\ncount = $(0.49999999999999994)\nspeed = \"$(v.x) 1\"\nplacement = lattice\n",
              "run.seed=$(2^60)");
    CU_ASSERT(settings.space.regions[0] == 8 && settings.space.regions[1] == 7 &&
              settings.formulas->dimensions == 2);
    CU_ASSERT(settings.ticks == 15 && settings.seed == UINT64_C(1) << 60 && settings.largest_weight == 7.5);
    CU_ASSERT_STRING_EQUAL(settings.plugin_options[0].value, "3.75");
    const aff_population *population = settings.populations;
    CU_ASSERT(population->count == 0 && population->speed.low == 0.25 &&
              population->placement == AFF_SPREAD_LATTICE);
    aff_config_free(&settings);

    settings =
        parse(SPACE "[rules]\nplugin = a.so\n[plugin]\nrun = $(date\n[output]\ndirectory = $(x)\n", NULL);
    CU_ASSERT(!settings.formulas && !aff_config_has_schedules(&settings));
    CU_ASSERT_STRING_EQUAL(settings.plugin_options[0].value, "$(date");
    aff_config_free(&settings);
}

static void schedules_follow_the_tick(void) {
    aff_settings settings = parse(model, NULL);
    const aff_rules *common = &settings.populations[0].rules, *own = &settings.populations[2].rules;
    CU_ASSERT(aff_config_has_schedules(&settings) && common->schedules.scatter && !common->schedules.floor);
    CU_ASSERT(!own->schedules.scatter && own->schedules.floor);
    aff_evaluator *evaluator = aff_evaluator_make(settings.formulas, AFF_SCALAR, 1);
    aff_rules now;
    aff_error error = {0};
    CU_ASSERT(aff_config_rules_at(&settings, common, evaluator, 2, &now, &error) == AFF_OK &&
              now.scatter == 0.5 - 0.2);
    CU_ASSERT(aff_config_rules_at(&settings, own, evaluator, 1, &now, &error) == AFF_OK &&
              now.scatter == 0.5 && now.floor == 0.5);
    CU_ASSERT_EQUAL(aff_config_rules_at(&settings, common, evaluator, 10, &now, &error), AFF_FAILED);
    CU_ASSERT_STRING_EQUAL(aff_error_message(&error),
                           "m.ini:27: scatter is -0.5 at tick 10, but must be from 0 to 1000000");
    aff_error_clear(&error);
    aff_evaluator_free(evaluator);
    aff_config_free(&settings);

    settings = parse(SPACE "start = a.h5\n[rules]\nscatter = $(tick - 1000)\n", NULL);
    CU_ASSERT(settings.rules.schedules.scatter != NULL);
    aff_config_free(&settings);
}

static void expect_in_text(const char *text, const char *override, const char *part) {
    aff_settings settings = parse(text, override);
    char *stored = aff_config_to_text(&settings);
    if (!strstr(stored, part))
        printf("\nwanted '%s' in\n%s", part, stored);
    CU_ASSERT(strstr(stored, part) != NULL);
    aff_settings again = parse(stored, NULL);
    char *stored_again = aff_config_to_text(&again);
    CU_ASSERT_STRING_EQUAL(stored, stored_again);
    CU_ASSERT_EQUAL(aff_config_check_same_physics(&again, &settings, NULL), AFF_OK);
    free(stored);
    free(stored_again);
    aff_config_free(&settings);
    aff_config_free(&again);
}

static void the_stored_text_reads_back(void) {
    expect_in_text(model, NULL,
                   "[rule.b ;c]\nt = push.y + if(quiet, flock.x, 0)\nheading = heading + vec(t, memory.x)\n"
                   "population = if(uniform() < 0.5, 'a', 'b ;c')\n\n[rule.d]\n\n[observe]\n");
    expect_in_text(model, NULL, "[neighbours]\nwithin = 0.5\nclose = (sigma / distance)^6\n");
    expect_in_text(model, NULL, "scatter = $(0.5 - tick / 10)\n");
    expect_in_text(model, "rule.b ;c.HEADING = t*wind", "flock.x, 0)\nheading = t * wind\npopulation");
    expect_in_text(model, "rule.step=0", "age = age + crowd\nstep = 0\n");
    expect_in_text(model, "observe.memory=default", "[observe]\nspeed = speed\n");
    expect_in_text(model, "parameters.L=4", "within = 0.25\n");
    char longest[10100] = SPACE "[rule]\nstep = 1";
    for (char *end = strchr(longest, '\0'); end < longest + 10000;)
        end = stpcpy(end, "+1e9");
    expect_in_text(longest, NULL, "step = 1+1e9+1e9");
}

static void json_has_the_values_of_parameters(void) {
    aff_settings settings = parse(model, "parameters.L=2^2");
    json_t *json = aff_config_to_json(&settings);
    json_t *expected = json_loads("{\"sigma\": \"1 / L\", \"L\": 4, \"quiet\": 0}", 0, NULL);
    CU_ASSERT(json_equal(json_object_get(json, "parameters"), expected));
    CU_ASSERT_STRING_EQUAL(json_string_value(json_object_get(json_object_get(json, "rules"), "scatter")),
                           "$(0.5 - tick / 10)");
    json_decref(expected);
    json_decref(json);
    aff_config_free(&settings);
}

/* With no `message`, the two must be the same physics. */
static void expect_change(const char *before, const char *now, const char *override, const char *message) {
    aff_settings old = parse(before, NULL), new = parse(now, override);
    aff_error error = {0};
    aff_config_check_same_physics(&old, &new, &error);
    const bool is_right =
        message ? strstr(aff_error_message(&error), message) != NULL : error.status == AFF_OK;
    if (!is_right)
        printf("\nwanted '%s', got '%s'\n", message ? message : "", aff_error_message(&error));
    CU_ASSERT(is_right);
    aff_error_clear(&error);
    aff_config_free(&old);
    aff_config_free(&new);
}

static void only_a_real_change_is_refused(void) {
    expect_change(model, model, "rule.age=age+crowd ; the same", NULL);
    expect_change(model, model, "parameters.L=2.0", NULL);
    expect_change(model, model, "population.a.placement=random", NULL);
    expect_change(SPACE "[parameters]\na = 1\nb = 2", SPACE "[parameters]\nb = 2\na = 1", NULL, NULL);
    expect_change(model, model, "parameters.quiet=1", "parameters.quiet was 0 and is now 1");
    expect_change(model, model, "rule.age=age-crowd", "rule.age was age + crowd and is now age - crowd");
    expect_change(model, model, "rules.scatter=0.5", "rules.scatter was $(0.5 - tick / 10) and is now 0.5");
    expect_change(model, model, "observe.n=1", "observe.n was not set and is now 1");
    expect_change(model, model, "population.a.placement=lattice", "placement was not set and is now lattice");
    expect_change(CROWD "[rule.d]", CROWD, NULL, "rule.d was an empty section and is now not set");
    expect_change(SPACE "[rule]\nstep = pta\npta = 0", SPACE "[rule]\npta = 0\nstep = pta", NULL,
                  "rule.pta stands where rule.step was");
    expect_change(SPACE "sleef = 1\n[rule]\nstep = pta^3", SPACE "[rule]\nstep = pta^3", NULL, NULL);
    expect_in_text(model, NULL, "\nsleef = ");
    expect_in_text(SPACE "[population.a]\ncount = 1\nshape = gaussian\nsize = 1", NULL, "\nsleef = ");
    expect_in_text(SPACE "[population.a]\nfile = angles.csv", NULL, "\nsleef = ");
    expect_in_text(SPACE "[population.a]\ncount = 1", "output.stats_every=log 5", "\nsleef = ");
}

static const char colony[] = "[walls]\n"
                             "Clearance = 3-position.y\n"
                             "[field.food]\n"
                             "change = -eaten * food + density\n"
                             "DIFFUSION = $(1 / 8)\n"
                             "file = \"a b.h5:food\"\n"
                             "[field.eaten]\n"
                             "sum = weight\n"
                             "[rule]\n"
                             "dies = food < 0\n"
                             "divides = not dies and grad(eaten).y > 0\n"
                             "[child]\n"
                             "step = uniform()\n"
                             "pta = move.x\n" CROWD;

static void fields_children_and_walls_have_programs(void) {
    aff_settings settings = parse(colony, NULL);
    const aff_formulas *formulas = settings.formulas;
    const aff_formula_field *food = &formulas->fields[0], *eaten = &formulas->fields[1];
    CU_ASSERT_FATAL(formulas->field_count == 2 && food->change && eaten->sum && formulas->child[1]);
    CU_ASSERT(food->kind == AFF_FORMULA_FIELD_EVOLVING && eaten->kind == AFF_FORMULA_FIELD_SUM &&
              !food->start);
    CU_ASSERT(food->diffusion == 0.125 && !strcmp(food->file, "a b.h5") && !strcmp(food->dataset, "/food"));
    CU_ASSERT(!strcmp(eaten->place, "m.ini:7") && !strcmp(eaten->sum->outputs->name, "eaten"));
    CU_ASSERT(food->change->input_count == 3 && reads(food->change, AFF_QUANTITY_FIELD, 1, false));
    const aff_program *rule = formulas->rules[0];
    CU_ASSERT(formulas->has_births && formulas->has_deaths &&
              rule->outputs[1].quantity == AFF_QUANTITY_DIVIDES);
    CU_ASSERT(rule->input_count == 2 && reads(rule, AFF_QUANTITY_FIELD_GRADIENT, 4, false));
    for (int i = 0; i < 2; i++)
        CU_ASSERT(formulas->child[i]->input_count == 1 && formulas->child[i]->output_count == 2 &&
                  reads(formulas->child[i], i ? AFF_QUANTITY_MOVE : AFF_QUANTITY_HEADING, 0, false));
    CU_ASSERT(formulas->clearance->input_count == 1 && settings.contact == AFF_CONTACT_SLIDE);
    aff_config_free(&settings);
}

static void fields_children_and_walls_are_stored_and_compared(void) {
    expect_in_text(
        colony, NULL,
        "[field.food]\nchange = -eaten * food + density\ndiffusion = 0.125\nfile = \"a b.h5:/food\"\n\n"
        "[field.eaten]\nsum = weight\nsmoothing = 0\n\n[walls]\nclearance = 3 - position.y\ncontact = "
        "slide\n\n[rule]\n");
    expect_in_text(colony, "child.STEP=0", "[child]\nstep = 0\npta = move.x\n");
    expect_in_text(colony, "field.food.Change=default", "[field.food]\ndiffusion");
    expect_in_text(colony, "field.u.start=1", "[field.u]\nstart = 1\ndiffusion = 0\n");
    expect_in_text(colony, "walls.clearance=default", "smoothing = 0\n\n[rule]");
    expect_in_text(colony, "output.fields=eaten count", "fields = count eaten\n");
    expect_in_text(colony, "space.boundary=slide open", "boundary = slide open\n");
    expect_change(colony, colony, "field.food.file=elsewhere/a b.h5:/food", NULL);
    expect_change(colony, colony, "field.food.diffusion=0.1",
                  "field.food.diffusion was 0.125 and is now 0.1");
    expect_change(colony, colony, "walls.contact=reflect", "walls.contact was slide and is now reflect");
    expect_change(colony, colony, "walls.clearance=1", "walls.clearance was 3 - position.y and is now 1");
    expect_change(colony, colony, "child.pta=0", "child.pta was move.x and is now 0");
    expect_change(SPACE "[field.a]", SPACE "[field.A]", NULL, "field.a.diffusion was 0 and is now not set");
    expect_change(SPACE, SPACE, "rules.noise=gaussian", NULL);
    expect_change(SPACE, SPACE, "rules.noise=uniform", "rules.noise was gaussian and is now uniform");
    expect_change(SPACE, SPACE, "ambient.interpolation=linear",
                  "interpolation was not set and is now linear");
}

CU_TestInfo tests[] = {TEST(programs_list_only_what_is_needed),
                       TEST(parameters_have_known_values),
                       TEST(keys_take_formulas),
                       TEST(schedules_follow_the_tick),
                       TEST(the_stored_text_reads_back),
                       TEST(json_has_the_values_of_parameters),
                       TEST(only_a_real_change_is_refused),
                       TEST(fields_children_and_walls_have_programs),
                       TEST(fields_children_and_walls_are_stored_and_compared),
                       CU_TEST_INFO_NULL};
