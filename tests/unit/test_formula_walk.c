/*
 * Seeded random rules against a plain walk of their trees, on every vector path. The trees are the test's
 * own, and reach the compiler as text with the fewest brackets, so parsing, folding, sharing and fusing are
 * all checked.
 */
#include "core/random.h"
#include "formula/instruction.h"
#include "support/formula_text.h"
#include "support/harness.h"

#include <math.h>
#include <sleef.h>
#include <stdlib.h>

enum { MODELS = 1500, MOST_LANES = 40, MOST_TREES = 4096, SEED = 77 };

/* A value that depends on no afflate is kept in double precision. */
typedef struct value {
    double v[3];
    bool is_single;
} value;

/* `types` is the result's, and then the arguments'. `level` is the precedence, from 0 for `or` to 8 for a
 * call. */
typedef struct form {
    const char *name, *types;
    int level;
} form;

static const form forms[] = {
    {"or", "nnn", 0},
    {"and", "nnn", 1},
    {"not", "nn", 2},
    {"<", "nnn", 3},
    {"<=", "nnn", 3},
    {">", "nnn", 3},
    {">=", "nnn", 3},
    {"==", "nnn", 3},
    {"!=", "nnn", 3},
    {"+", "nnn", 4},
    {"+", "nnn", 4},
    {"-", "nnn", 4},
    {"-", "nnn", 4},
    {"*", "nnn", 5},
    {"*", "nnn", 5},
    {"*", "nnn", 5},
    {"*", "nnn", 5},
    {"/", "nnn", 5},
    {"-", "nn", 6},
    {"^", "nnn", 7},
    {"^", "nnn", 7},
    {"if", "nnnn", 8},
    {"abs", "nn", 8},
    {"sign", "nn", 8},
    {"floor", "nn", 8},
    {"sqrt", "nn", 8},
    {"exp", "nn", 8},
    {"log", "nn", 8},
    {"sin", "nn", 8},
    {"cos", "nn", 8},
    {"tanh", "nn", 8},
    {"atan2", "nnn", 8},
    {"min", "nnn", 8},
    {"max", "nnn", 8},
    {"mod", "nnn", 8},
    {"clamp", "nnnn", 8},
    {"dot", "nvv", 8},
    {"length", "nv", 8},
    {"angle", "nv", 8},
    {".x", "nv", 8},
    {".y", "nv", 8},
    {"uniform", "n", 8},
    {"normal", "n", 8},
    {"+", "vvv", 4},
    {"-", "vvv", 4},
    {"*", "vnv", 5},
    {"*", "vvn", 5},
    {"/", "vvn", 5},
    {"-", "vv", 6},
    {"if", "vnvv", 8},
    {"unit", "vv", 8},
    {"limit", "vvn", 8},
    {"rotate", "vvn", 8},
    {"direction", "v", 8},
    {"normal_vector", "v", 8},
};
static const form flat_forms[] = {{"vec", "vnn", 8}, {"cross", "nvv", 8}};
static const form solid_forms[] = {{"vec", "vnnn", 8}, {"cross", "vvv", 8}, {".z", "nv", 8}};

static const char header[] =
    "[parameters]\nP = 0.3\nQ = 2 + tick / 3\nW = vec(%s)\n"
    "[attributes]\nn = 0\nm = 0\nk = 0\nu = W\nw = W\n[field.unread]\n[field.f]\n[rule]\n";

enum {
    TICK,
    P,
    Q,
    W,
    DENSITY,
    WIND,
    FIELD,
    SLOPE,
    STEP,
    HEADING,
    MOVE,
    N,
    M,
    U,
    SPEED,
    T,
    S,
    K,
    LAST_W,
    NAMES
};
static const struct name {
    const char *text;
    char type;
    aff_quantity quantity;
    int first; /* for a vector attribute, in 3-D */
} names[NAMES] = {
    {"tick", 'n', AFF_QUANTITIES, 0},
    {"P", 'n', AFF_QUANTITIES, 0},
    {"Q", 'n', AFF_QUANTITIES, 0},
    {"W", 'v', AFF_QUANTITIES, 0},
    {"density", 'n', AFF_QUANTITY_DENSITY, 0},
    {"wind", 'v', AFF_QUANTITY_WIND, 0},
    {"f", 'n', AFF_QUANTITY_FIELD, 1},
    {"grad(f)", 'v', AFF_QUANTITY_FIELD_GRADIENT, 3},
    {"step", 'n', AFF_QUANTITY_STEP, 0},
    {"heading", 'v', AFF_QUANTITY_HEADING, 0},
    {"move", 'v', AFF_QUANTITY_MOVE, 0},
    {"n", 'n', AFF_QUANTITY_ATTRIBUTE, 0},
    {"m", 'n', AFF_QUANTITY_ATTRIBUTE, 1},
    {"u", 'v', AFF_QUANTITY_ATTRIBUTE, 3},
    {"speed", 'n', AFF_QUANTITY_SPEED, 0},
    {"t", 'n', AFF_QUANTITIES, 0},
    {"s", 'v', AFF_QUANTITIES, 0},
    {"k", 'n', AFF_QUANTITY_ATTRIBUTE, 2},
    {"w", 'v', AFF_QUANTITY_ATTRIBUTE, 6},
};

/* A leaf has no form, and is a name, or else a number. */
typedef struct tree {
    const form *form;
    const struct tree *arguments[3];
    int name, depth;
    double number;
    bool draws;
} tree;

static struct {
    int dimensions, tree_count, line_count, readable, places;
    tree trees[MOST_TREES];
    struct {
        int name;
        const tree *tree;
    } lines[NAMES];
} model;

static uint32_t below(uint32_t bound) {
    static uint64_t count;
    return aff_random(1, count++, 0, 0).word[0] % bound;
}

static const tree *grow(char type, int depth) {
    static const double numbers[] = {0, 1, 2, 3, 0.5, 6, 0.1, 4, 13, 1e-20, 1e30, 2.5, 64, 65};
    /* A repeat gives the compiler a common term. */
    const tree *again = &model.trees[below((uint32_t)model.tree_count + 1)];
    if (again < &model.trees[model.tree_count] && again->form && again->form->types[0] == type &&
        again->depth <= depth && !again->draws && below(2))
        return again;
    tree made = {.name = -1, .depth = depth, .number = numbers[below(AFF_COUNT_OF(numbers))]};
    if (depth == 0 || below(6) == 0) {
        while ((made.name >= 0 || type == 'v' || below(3)) &&
               (made.name < 0 || names[made.name].type != type))
            made.name = (int)below((uint32_t)model.readable);
    } else {
        while (!made.form || made.form->types[0] != type || (!made.form->types[1] && model.places == 64))
            made.form = below(12)               ? &forms[below(AFF_COUNT_OF(forms))]
                        : model.dimensions == 2 ? &flat_forms[below(2)]
                                                : &solid_forms[below(3)];
        made.draws = !made.form->types[1];
        model.places += made.draws;
        for (int i = 0; made.form->types[i + 1]; i++) {
            made.arguments[i] = grow(made.form->types[i + 1], depth - 1);
            made.draws |= made.arguments[i]->draws;
        }
    }
    model.trees[model.tree_count] = made;
    return &model.trees[model.tree_count++];
}

static void print(FILE *out, const tree *node, int loosest) {
    const form *own = node->form;
    if (!own) {
        if (node->name >= 0)
            fputs(names[node->name].text, out);
        else
            fprintf(out, loosest == 9 ? "(%g)" : "%g", node->number);
        return;
    }
    const int count = (int)strlen(own->types) - 1, level = own->level;
    fputs(level < AFF_MIN(loosest, 8) ? "(" : "", out);
    if (own->name[0] == '.') {
        print(out, node->arguments[0], 9);
        fputs(own->name, out);
    } else if (level == 8) {
        fprintf(out, "%s(", own->name);
        for (int i = 0; i < count; i++) {
            fputs(i ? "," : "", out);
            print(out, node->arguments[i], 0);
        }
        fputs(")", out);
    } else if (count == 1) {
        fprintf(out, "%s ", own->name);
        print(out, node->arguments[0], level);
    } else {
        print(out, node->arguments[0], level + (level == 3 || level == 7));
        fprintf(out, " %s ", level == 7 && below(2) ? "**" : own->name);
        print(out, node->arguments[1], level == 7 ? 6 : level + 1);
    }
    fputs(level < AFF_MIN(loosest, 8) ? ")" : "", out);
}

static void add_line(FILE *out, int name, const tree *node) {
    model.lines[model.line_count].name = name;
    model.lines[model.line_count++].tree = node;
    fprintf(out, "%s = ", names[name].text);
    print(out, node, 0);
    fputs("\n", out);
}

/* Two temporaries, some targets in any order, and last two attributes that keep the temporaries. */
static char *make_model(void) {
    static const tree kept[] = {{.name = T}, {.name = S}};
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    model.dimensions = 2 + (int)below(2);
    model.tree_count = model.line_count = model.places = 0;
    fprintf(out, header, model.dimensions == 2 ? "0.1, -3" : "0.1, -3, 2");
    for (model.readable = T; model.readable <= S; model.readable++)
        add_line(out, model.readable, grow(names[model.readable].type, 2));
    for (int i = 0, first = (int)below(7), stride = 1 + (int)below(6); i < 5; i++) {
        const int name = STEP + (first + i * stride) % 7;
        add_line(out, name, grow(names[name].type, 1 + (int)below(4)));
    }
    add_line(out, K, &kept[0]);
    add_line(out, LAST_W, &kept[1]);
    fclose(out);
    return text;
}

/* The walk of one afflate. `single` is the precision of the form in hand. */
static struct {
    value values[NAMES];
    bool has_move, single, has_normal;
    uint64_t id, tick;
    uint32_t uniforms;
    float normal;
} walker;

/* A float's digits, at any size. Volatile, since GCC 12.2 drops the rounding of a pair of casts that it
 * vectorises. */
static double to_single(double wide) {
    int exponent = 0;
    volatile float digits = (float)frexp(wide, &exponent);
    return ldexp(digits, exponent);
}

static bool are_floats(double a, double b) {
    volatile float parts[2] = {(float)a, (float)b};
    return walker.single && (parts[0] == a || isnan(a)) && (parts[1] == b || isnan(b));
}

#define ROUNDED(value) (walker.single ? to_single(value) : (value))
#define ARITHMETIC(a, sign, b) ROUNDED((a)sign(b))
#define SLEEF(name, ulps, a, b, ...)                                                                         \
    (are_floats(a, b) ? Sleef_cinz_##name##f1_##ulps##purec(__VA_ARGS__)                                     \
                      : ROUNDED(Sleef_cinz_##name##d1_u10purec(__VA_ARGS__)))

static double add(double a, double b) {
    return ARITHMETIC(a, +, b);
}

static double times(double a, double b) {
    return ARITHMETIC(a, *, b);
}

static double over(double a, double b) {
    return ARITHMETIC(a, /, b);
}

static double root(double a) {
    return ROUNDED(sqrt(a));
}

/* test_polynomials.c checks these functions themselves. */
static double own(aff_operation operation, int result, double a, double b) {
    double out[AFF_MOST_RESULTS];
    aff_operate(operation, true, (const double[AFF_MOST_OPERANDS]){(float)a, (float)b}, out);
    return out[result];
}

static double sine(double a) {
    return are_floats(a, 0) ? own(AFF_OP_SINCOS, 0, a, 0) : ROUNDED(Sleef_cinz_sincosd1_u10purec(a).x);
}

static double cosine(double a) {
    return are_floats(a, 0) ? own(AFF_OP_SINCOS, 1, a, 0) : ROUNDED(Sleef_cinz_sincosd1_u10purec(a).y);
}

static double exponential(double a) {
    return are_floats(a, 0) ? own(AFF_OP_EXP, 0, a, 0) : ROUNDED(Sleef_cinz_expd1_u10purec(a));
}

static double least(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : a < b ? a : b;
}

static double most(double a, double b) {
    return isnan(a) || isnan(b) ? NAN : a > b ? a : b;
}

static double whole_power(double base, int exponent) {
    const double half = exponent ? whole_power(base, exponent / 2) : 1;
    return exponent % 2 ? half * half * base : half * half;
}

static double power(double base, double exponent) {
    if (exponent == 0.5)
        return root(base);
    if (!(fabs(exponent) <= 64 && exponent == floor(exponent))) {
        const double first = SLEEF(pow, u10, base, exponent, base, exponent);
        return fabs(first) > 0x1p-126 && isfinite(first) ? first
                                                         : ROUNDED(Sleef_cinz_powd1_u10purec(base, exponent));
    }
    const double product = whole_power(base, abs((int)exponent));
    return times(exponent < 0 ? 1 / product : product, 1);
}

static double dot(const double *a, const double *b) {
    const double sum = add(times(a[0], b[0]), times(a[1], b[1]));
    return model.dimensions == 3 ? add(sum, times(a[2], b[2])) : sum;
}

/* Returns the length, and leaves `unit` as it is for a zero vector. */
static double measure(const double *vector, double *unit) {
    const double length = root(dot(vector, vector));
    for (int axis = 0; axis < 3 && length != 0; axis++)
        unit[axis] = over(vector[axis], length);
    return length;
}

static float uniform(void) {
    const uint32_t place = walker.uniforms++;
    const uint32_t word =
        aff_random(SEED, walker.id, walker.tick, AFF_STREAM_RULE + place / 4).word[place % 4];
    return fminf((float)(word >> 1) / 0x1p31F, nextafterf(1, 0));
}

static float random_angle(void) {
    return (uniform() - 0.5F) * (float)(2 * M_PI);
}

static float normal(void) {
    walker.has_normal = !walker.has_normal;
    if (!walker.has_normal)
        return walker.normal;
    const float chance = uniform(), turns = uniform();
    walker.normal = (float)own(AFF_OP_NORMALS, 1, chance, turns);
    return (float)own(AFF_OP_NORMALS, 0, chance, turns);
}

#define IS(text) (strcmp(name, text) == 0)

static value draw(const char *name) {
    value result = {.is_single = walker.single = true};
    if (IS("uniform")) {
        result.v[0] = uniform();
    } else if (IS("direction")) {
        const float angle = random_angle(), twice = model.dimensions == 3 ? 2 * uniform() : 1;
        const float ring = sqrtf(twice * (2 - twice));
        result = (value){{times(cosine(angle), ring), times(sine(angle), ring), twice - 1}, true};
    } else {
        for (int axis = 0; axis < (IS("normal") ? 1 : model.dimensions); axis++)
            result.v[axis] = normal();
    }
    return result;
}

static double of_numbers(const char *name, int count, double a, double b, double c) {
    const double rest = fmod(a, b);
    return IS("or")      ? a != 0 || b != 0
           : IS("and")   ? a != 0 && b != 0
           : IS("not")   ? a == 0
           : IS("<")     ? a < b
           : IS("<=")    ? a <= b
           : IS(">")     ? a > b
           : IS(">=")    ? a >= b
           : IS("==")    ? a == b
           : IS("!=")    ? a != b
           : IS("+")     ? add(a, b)
           : IS("-")     ? (count == 1 ? -a : add(a, -b))
           : IS("*")     ? times(a, b)
           : IS("/")     ? over(a, b)
           : IS("^")     ? power(a, b)
           : IS("if")    ? (a != 0 ? b : c)
           : IS("abs")   ? fabs(a)
           : IS("sign")  ? (a == 0 || isnan(a) ? a : copysign(1, a))
           : IS("floor") ? floor(a)
           : IS("sqrt")  ? root(a)
           : IS("exp")   ? exponential(a)
           : IS("log")   ? SLEEF(log, u35, a, 0, a)
           : IS("sin")   ? sine(a)
           : IS("cos")   ? cosine(a)
           : IS("tanh")  ? SLEEF(tanh, u35, a, 0, a)
           : IS("atan2") ? SLEEF(atan2, u35, a, b, a, b)
           : IS("min")   ? least(a, b)
           : IS("max")   ? most(a, b)
           : IS("mod")   ? (rest == 0               ? copysign(0, b)
                            : (rest < 0) == (b < 0) ? rest
                                                    : add(rest, b))
                         : least(most(a, b), c);
}

/* False if it is not a function of whole vectors. */
static bool of_vectors(const char *name, const value *in, double *out) {
    const double *a = in[0].v, *b = in[1].v;
    double unit[3] = {0};
    const double length = measure(a, unit), longest = most(b[0], 0);
    for (int axis = 0; axis < 3; axis++) {
        const int i = model.dimensions == 2 ? 0 : (axis + 1) % 3, j = (i + 1) % 3;
        if (name[0] == '.')
            out[axis] = a[name[1] - 'x'];
        else if (IS("vec"))
            out[axis] = in[axis].v[0];
        else if (IS("dot"))
            out[axis] = dot(a, b);
        else if (IS("cross"))
            out[axis] = add(times(a[i], b[j]), -times(a[j], b[i]));
        else if (IS("length"))
            out[axis] = length;
        else if (IS("unit"))
            out[axis] = unit[axis];
        else if (IS("limit"))
            out[axis] = length <= longest ? a[axis] : times(unit[axis], longest);
        else if (IS("angle"))
            out[axis] = SLEEF(atan2, u35, a[1], a[0], a[1] + 0, a[0] + 0);
        else if (IS("rotate"))
            out[axis] = axis == 0   ? add(times(a[0], cosine(b[0])), -times(a[1], sine(b[0])))
                        : axis == 1 ? add(times(a[0], sine(b[0])), times(a[1], cosine(b[0])))
                                    : a[2];
        else
            return false;
    }
    return true;
}

static value rounded(value wide) {
    return (value){{to_single(wide.v[0]), to_single(wide.v[1]), to_single(wide.v[2])}, true};
}

/* Below the normal floats, it is rounded towards 0. */
static float stored(double single) {
    const float nearest = (float)single;
    return fabs(single) < 0x1p-126 && fabsf(nearest) > fabs(single)
               ? nextafterf(nearest, copysignf(0, nearest))
               : nearest;
}

static value walk(const tree *node) {
    if (!node->form && node->name == MOVE && !walker.has_move) {
        const double *heading = walker.values[HEADING].v, step = walker.values[STEP].v[0];
        return rounded((value){{step * heading[0], step * heading[1], step * heading[2]}, true});
    }
    if (!node->form)
        return node->name >= 0 ? walker.values[node->name] : (value){{node->number}, false};
    const char *types = node->form->types + 1;
    const int count = (int)strlen(types);
    if (count == 0)
        return draw(node->form->name);
    value in[3] = {0}, result = {0};
    for (int i = 0; i < count; i++) {
        in[i] = walk(node->arguments[i]);
        result.is_single |= in[i].is_single;
    }
    walker.single = result.is_single;
    for (int i = 0; i < count && result.is_single; i++)
        in[i] = rounded(in[i]);
    if (of_vectors(node->form->name, in, result.v))
        return result;
    for (int axis = 0; axis < 3; axis++) {
        double parts[3] = {0};
        for (int i = 0; i < count; i++)
            parts[i] = in[i].v[types[i] == 'v' ? axis : 0];
        result.v[axis] = of_numbers(node->form->name, count, parts[0], parts[1], parts[2]);
    }
    return result;
}

/* By name, axis and lane. They start one float in, so that they are not aligned. */
static float starts[NAMES][3][MOST_LANES + AFF_FORMULA_PADDING + 1], ends[NAMES][3][MOST_LANES];
static uint64_t ids[MOST_LANES + AFF_FORMULA_PADDING];

static float any_float(void) {
    static const float odd[] = {0,      -0.0F,   1,     -1,   2,        -3,        0.5F,
                                1e-44F, -1e-30F, 3e38F, 1e9F, INFINITY, -INFINITY, NAN};
    return below(8) ? (float)below(1 << 24) * 0x1p-21F - 3 : odd[below(AFF_COUNT_OF(odd))];
}

static void walk_lane(size_t lane, uint64_t tick) {
    walker.id = ids[lane] = (uint64_t)below(1 << 30) << below(34);
    walker.tick = tick;
    walker.uniforms = 0;
    walker.has_move = walker.has_normal = false;
    for (int name = 0; name < NAMES; name++) {
        walker.values[name].is_single = name > W;
        for (int axis = 0; axis < 3; axis++)
            walker.values[name].v[axis] = starts[name][axis][lane + 1] = any_float();
    }
    walker.values[TICK].v[0] = (double)tick;
    walker.values[P].v[0] = 0.3;
    walker.values[Q].v[0] = 2 + (double)tick / 3;
    walker.values[W] = (value){{0.1, -3, 2}, false};
    for (int i = 0; i < model.line_count; i++) {
        const int name = model.lines[i].name;
        value result = walk(model.lines[i].tree);
        if (name != T && name != S)
            result = rounded(result);
        walker.single = true;
        if (name == HEADING)
            measure(result.v, walker.values[name].v);
        else
            walker.values[name] = result;
        walker.has_move |= name == MOVE;
        for (int axis = 0; axis < 3; axis++)
            ends[name][axis][lane] = stored(walker.values[name].v[axis]);
    }
}

static int name_of(aff_quantity quantity, int index, int *axis) {
    for (int name = 0; name < NAMES; name++) {
        *axis = index - names[name].first + (name == LAST_W ? 3 - model.dimensions : 0);
        if (names[name].quantity == quantity && *axis >= 0 &&
            *axis < (names[name].type == 'v' ? model.dimensions : 1))
            return name;
    }
    abort();
}

static bool same(float a, float b) {
    return isnan(a) ? isnan(b) : a == b && !signbit(a) == !signbit(b);
}

/* The walk knows neither remainders nor doubles, whose values have tests of their own. */
static bool is_walkable(const aff_program *rule) {
    bool has_doubles = false;
    for (size_t i = 0; i < rule->instruction_count; i++)
        has_doubles |= rule->instructions[i].is_double;
    return !has_doubles && !aff_program_remainders(rule);
}

/* A rule that cannot be walked is compared with the scalar path, which comes first. */
static bool agrees(const aff_formulas *formulas, aff_path path, uint64_t tick, size_t count) {
    const aff_program *rule = formulas->rules[0];
    const float *inputs[AFF_FORMULA_MAX_INPUTS];
    int axis = 0;
    for (size_t i = 0; i < rule->input_count; i++) {
        static const float rests[MOST_LANES + AFF_FORMULA_PADDING] = {1e-8F, -3e-9F, 0, 1e-40F};
        const bool is_rest = rule->inputs[i].quantity == AFF_QUANTITY_REMAINDER;
        const int name = is_rest ? 0 : name_of(rule->inputs[i].quantity, rule->inputs[i].index, &axis);
        inputs[i] = is_rest ? rests : starts[name][axis] + 1;
    }
    aff_evaluator *evaluator = aff_evaluator_make(formulas, path, SEED);
    aff_evaluator_set_tick(evaluator, tick);
    const float *const *outputs = aff_evaluator_run(evaluator, rule, inputs, ids, count);
    size_t expected = 0;
    for (int i = 2; i < model.line_count; i++)
        expected += names[model.lines[i].name].type == 'v' ? (size_t)model.dimensions : 1;
    static float scalar[6 * NAMES][MOST_LANES];
    const bool is_walked = is_walkable(rule);
    bool is_right = !is_walked || rule->output_count == expected;
    for (size_t i = 0; i < rule->output_count; i++) {
        const aff_program_output *output = &rule->outputs[i];
        if (path == AFF_SCALAR)
            memcpy(scalar[i], outputs[i], count * sizeof(float));
        const int name = is_walked ? name_of(output->quantity, output->index, &axis) : 0;
        const float *wanted = is_walked ? ends[name][axis] : scalar[i];
        for (size_t lane = 0; lane < count && is_right; lane++) {
            is_right = same(outputs[i][lane], wanted[lane]);
            if (!is_right)
                printf("\n%s: %s[%d] is %a, not %a", aff_path_name(path), output->name, output->index,
                       outputs[i][lane], wanted[lane]);
        }
    }
    aff_evaluator_free(evaluator);
    return is_right;
}

static void random_rules_agree_with_the_walk(void) {
    int walked = 0;
    for (int i = 0, failures = 0; i < MODELS && failures < 5; i++) {
        char *text = make_model();
        const uint64_t tick = below(4) ? below(7) : (uint64_t)below(1 << 30) << 16;
        const size_t count = 1 + below(MOST_LANES);
        for (size_t lane = 0; lane < count; lane++)
            walk_lane(lane, tick);
        aff_formulas *formulas = NULL;
        aff_error error = {0};
        bool is_right = compile_text(text, model.dimensions, &formulas, &error) == AFF_OK;
        for (aff_path path = 0; path < AFF_PATHS && is_right; path++)
            is_right = !aff_path_is_available(path) || agrees(formulas, path, tick, count);
        if (!is_right)
            printf("\n%s%s\n", text, aff_error_message(&error));
        CU_ASSERT(is_right);
        failures += !is_right;
        walked += is_right && is_walkable(formulas->rules[0]);
        aff_formulas_free(formulas);
        aff_error_clear(&error);
        free(text);
    }
    CU_ASSERT(walked > MODELS / 4 && walked < MODELS * 3 / 4);
}

CU_TestInfo tests[] = {TEST(random_rules_agree_with_the_walk), CU_TEST_INFO_NULL};
