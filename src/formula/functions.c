/* The operators and functions: the types that each takes, and the operations that it comes down to. */
#include "formula/functions.h"

#include "formula/doubles.h"

#include <ctype.h>
#include <strings.h>

/* A call whose arguments have passed their check, and are all in one precision. */
typedef struct call {
    aff_compiler *compiler;
    aff_dag *dag;
    aff_operation operation;
    const aff_term *arguments;
    int count, dimensions;
} call;

typedef void lowering(const call *self, aff_term *result);

/*
 * `forms` lists what it takes, as "ARGUMENTS:RESULT" with n for a number, v for a vector, p for a population
 * and i for an id. A form that starts with 2 or 3 is for those dimensions alone.
 */
struct aff_function {
    const char *name, *forms;
    lowering *lower;
    aff_operation operation;
    bool draws;
    const char *usage; /* the forms in words */
    bool yields;       /* users may take its name for their own */
};

/* A number stands for each axis. */
static aff_node_index part(const call *self, int argument, int axis) {
    const aff_term *term = &self->arguments[argument];
    return term->nodes[term->type == AFF_FORMULA_NUMBER ? 0 : axis];
}

static aff_node_index times(const call *self, aff_node_index a, aff_node_index b) {
    return AFF_APPLY(self->dag, AFF_OP_MULTIPLY, a, b);
}

/* a * b, plus or minus c * d. */
static aff_node_index two_products(const call *self, aff_node_index a, aff_node_index b,
                                   aff_operation operation, aff_node_index c, aff_node_index d) {
    const aff_node_index first = times(self, a, b);
    return AFF_APPLY(self->dag, operation, first, times(self, c, d));
}

static void by_axis(const call *self, aff_term *result) {
    for (int axis = 0; axis < aff_width_of(self->compiler, result->type); axis++) {
        aff_node_index operands[AFF_MOST_OPERANDS] = {0};
        for (int i = 0; i < self->count; i++)
            operands[i] = part(self, i, axis);
        result->nodes[axis] = aff_dag_apply(self->dag, self->operation, operands);
    }
}

/* whole - whole * exp(x), or 0 if `rest` is not that product. */
static aff_node_index exp_gap(const call *self, aff_node_index whole, aff_node_index rest) {
    const aff_dag_node *node = aff_dag_at(self->dag, rest);
    if (node->operation == AFF_OP_MULTIPLY && (node->operands[0] == whole || node->operands[1] == whole))
        rest = node->operands[node->operands[0] == whole];
    else if (aff_dag_exact_value(self->dag, whole) != 1)
        return 0;
    node = aff_dag_at(self->dag, rest);
    if (node->operation != AFF_OP_EXP || node->variation != AFF_BY_LANE)
        return 0;
    return times(self, whole, AFF_APPLY(self->dag, AFF_OP_EXP_GAP, node->operands[0], rest));
}

/* Pairs cannot afford doubles, so only their commonest small difference is mended. Walls need none. */
static void subtract(const call *self, aff_term *result) {
    const aff_definition *line = self->compiler->current;
    by_axis(self, result);
    for (int axis = 0; line->role != AFF_ROLE_WALLS && axis < aff_width_of(self->compiler, result->type);
         axis++) {
        const aff_node_index a = part(self, 0, axis), b = part(self, 1, axis);
        const aff_node_index mended =
                                 line->pairs ? exp_gap(self, a, b) : aff_careful_difference(self->dag, a, b),
                             opposite = mended ? 0 : exp_gap(self, b, a);
        if (mended || opposite)
            result->nodes[axis] = mended ? mended : AFF_APPLY(self->dag, AFF_OP_NEGATE, opposite);
    }
}

static void unchanged(const call *self, aff_term *result) {
    *result = self->arguments[0];
}

/* Of two ids, the highest part in which they differ decides. */
static void compare(const call *self, aff_term *result) {
    aff_dag *dag = self->dag;
    aff_node_index *test = result->nodes;
    *test = AFF_APPLY(dag, self->operation, part(self, 0, 0), part(self, 1, 0));
    for (int k = 1; self->arguments->type == AFF_FORMULA_ID && k < AFF_ID_PARTS; k++) {
        const aff_node_index a = part(self, 0, k), b = part(self, 1, k),
                             higher = AFF_APPLY(dag, self->operation, a, b);
        if (self->operation == AFF_OP_EQUAL || self->operation == AFF_OP_UNEQUAL)
            *test = AFF_APPLY(dag, self->operation == AFF_OP_EQUAL ? AFF_OP_AND : AFF_OP_OR, *test, higher);
        else
            *test = AFF_APPLY(dag, AFF_OP_CHOOSE, AFF_APPLY(dag, AFF_OP_EQUAL, a, b), *test, higher);
    }
}

static void reversed(const call *self, aff_term *result) {
    call inner = *self;
    inner.arguments = (const aff_term[]){self->arguments[1], self->arguments[0]};
    compare(&inner, result);
}

static void negation(const call *self, aff_term *result) {
    result->nodes[0] = AFF_APPLY(self->dag, AFF_OP_EQUAL, part(self, 0, 0), aff_dag_constant(self->dag, 0));
}

static void cosine(const call *self, aff_term *result) {
    result->nodes[0] = AFF_APPLY(self->dag, AFF_OP_SINCOS, part(self, 0, 0)) + 1;
}

static void ceiling(const call *self, aff_term *result) {
    const aff_node_index opposite = AFF_APPLY(self->dag, AFF_OP_NEGATE, part(self, 0, 0));
    result->nodes[0] = AFF_APPLY(self->dag, AFF_OP_NEGATE, AFF_APPLY(self->dag, AFF_OP_FLOOR, opposite));
}

static void clamp(const call *self, aff_term *result) {
    aff_node_index raised = AFF_APPLY(self->dag, AFF_OP_MAX, part(self, 0, 0), part(self, 1, 0));
    result->nodes[0] = AFF_APPLY(self->dag, AFF_OP_MIN, raised, part(self, 2, 0));
}

static void vec(const call *self, aff_term *result) {
    for (int axis = 0; axis < self->count; axis++)
        result->nodes[axis] = part(self, axis, 0);
}

static void dot(const call *self, aff_term *result) {
    const aff_node_index *a = self->arguments[0].nodes, *b = self->arguments[1].nodes;
    result->nodes[0] = two_products(self, a[0], b[0], AFF_OP_ADD, a[1], b[1]);
    if (self->dimensions == 3)
        result->nodes[0] = AFF_APPLY(self->dag, AFF_OP_ADD, result->nodes[0], times(self, a[2], b[2]));
}

static void cross(const call *self, aff_term *result) {
    const aff_node_index *a = self->arguments[0].nodes, *b = self->arguments[1].nodes;
    for (int axis = 0; axis < aff_width_of(self->compiler, result->type); axis++) {
        const int i = self->dimensions == 2 ? 0 : (axis + 1) % 3, j = (i + 1) % 3;
        result->nodes[axis] = two_products(self, a[i], b[j], AFF_OP_SUBTRACT, a[j], b[i]);
    }
}

static void length(const call *self, aff_term *result) {
    const aff_node_index *v = self->arguments[0].nodes;
    result->nodes[0] =
        AFF_APPLY(self->dag, self->dimensions == 2 ? AFF_OP_LENGTH_2 : AFF_OP_LENGTH_3, v[0], v[1], v[2]);
}

aff_term aff_term_normalise(aff_compiler *compiler, const aff_term *vector, const aff_term *otherwise) {
    const aff_node_index *v = vector->nodes, *zero = otherwise->nodes;
    const aff_node_index first =
        compiler->model->dimensions == 2
            ? AFF_APPLY(compiler->dag, AFF_OP_UNIT_2, v[0], v[1], zero[0], zero[1])
            : AFF_APPLY(compiler->dag, AFF_OP_UNIT_3, v[0], v[1], v[2], zero[0], zero[1], zero[2]);
    aff_term result = *vector;
    for (int axis = 0; axis < aff_width_of(compiler, AFF_FORMULA_VECTOR); axis++)
        result.nodes[axis] = first + (aff_node_index)axis;
    return result;
}

static void unit(const call *self, aff_term *result) {
    const aff_node_index zero = aff_dag_constant(self->dag, 0);
    *result =
        aff_term_normalise(self->compiler, &self->arguments[0], &(aff_term){.nodes = {zero, zero, zero}});
}

static void limit(const call *self, aff_term *result) {
    const aff_node_index most =
        AFF_APPLY(self->dag, AFF_OP_MAX, part(self, 1, 0), aff_dag_constant(self->dag, 0));
    length(self, result);
    const aff_node_index fits = AFF_APPLY(self->dag, AFF_OP_AT_MOST, result->nodes[0], most);
    unit(self, result);
    for (int axis = 0; axis < self->dimensions; axis++)
        result->nodes[axis] = AFF_APPLY(self->dag, AFF_OP_CHOOSE, fits, part(self, 0, axis),
                                        times(self, result->nodes[axis], most));
}

/* Adding 0 turns -0 into 0, so that a zero vector has the angle 0. */
static void angle(const call *self, aff_term *result) {
    const aff_node_index zero = aff_dag_constant(self->dag, 0);
    const aff_node_index y = AFF_APPLY(self->dag, AFF_OP_ADD, part(self, 0, 1), zero);
    result->nodes[0] =
        AFF_APPLY(self->dag, AFF_OP_ATAN2, y, AFF_APPLY(self->dag, AFF_OP_ADD, part(self, 0, 0), zero));
}

static aff_term cross_of(const call *self, aff_term a, aff_term b) {
    call inner = *self;
    inner.arguments = (const aff_term[]){a, b};
    aff_term result = {.type = AFF_FORMULA_VECTOR};
    cross(&inner, &result);
    return result;
}

/*
 * As a quaternion (w, q) turns it: v + 2 w (q x v) + 2 q x (q x v). Unlike Rodrigues' 1 - cos, that keeps its
 * digits at small angles, and an axis of zero leaves v as it is.
 */
static void rotate_about(const call *self, aff_term *result) {
    aff_dag *dag = self->dag;
    const aff_node_index zero = aff_dag_constant(dag, 0);
    const aff_node_index sine =
        AFF_APPLY(dag, AFF_OP_SINCOS, times(self, part(self, 1, 0), aff_dag_constant(dag, 0.5)));
    aff_term q =
        aff_term_normalise(self->compiler, &self->arguments[2], &(aff_term){.nodes = {zero, zero, zero}});
    for (int axis = 0; axis < 3; axis++)
        q.nodes[axis] = times(self, q.nodes[axis], sine);
    const aff_term once = cross_of(self, q, self->arguments[0]), twice = cross_of(self, q, once);
    for (int axis = 0; axis < 3; axis++) {
        const aff_node_index half =
            AFF_APPLY(dag, AFF_OP_ADD, times(self, once.nodes[axis], sine + 1), twice.nodes[axis]);
        result->nodes[axis] =
            AFF_APPLY(dag, AFF_OP_ADD, AFF_APPLY(dag, AFF_OP_ADD, half, half), part(self, 0, axis));
    }
}

static void rotate(const call *self, aff_term *result) {
    if (self->count == 3) {
        rotate_about(self, result);
        return;
    }
    const aff_node_index *v = self->arguments[0].nodes;
    const aff_node_index sine = AFF_APPLY(self->dag, AFF_OP_SINCOS, part(self, 1, 0));
    result->nodes[0] = two_products(self, v[0], sine + 1, AFF_OP_SUBTRACT, v[1], sine);
    result->nodes[1] = two_products(self, v[0], sine, AFF_OP_ADD, v[1], sine + 1);
    result->nodes[2] = v[2];
}

static void uniform(const call *self, aff_term *result) {
    result->nodes[0] = aff_draw_uniform(self->compiler);
}

static void normal(const call *self, aff_term *result) {
    for (int axis = 0; axis < aff_width_of(self->compiler, result->type); axis++)
        result->nodes[axis] = aff_draw_normal(self->compiler);
}

static void draw_for_both(const call *self, lowering *draw, aff_term *result) {
    const aff_draws own = self->compiler->draws;
    self->compiler->draws = self->compiler->shared_draws;
    draw(self, result);
    self->compiler->shared_draws = self->compiler->draws;
    self->compiler->draws = own;
}

static void pair_uniform(const call *self, aff_term *result) {
    draw_for_both(self, uniform, result);
}

static void pair_normal(const call *self, aff_term *result) {
    draw_for_both(self, normal, result);
}

static void direction(const call *self, aff_term *result) {
    aff_draw_direction(self->compiler, result->nodes);
}

#define OF_NUMBER(name, operation)                                                                           \
    { name, "n:n", by_axis, operation, .usage = "a number" }
#define YIELDING(name, lower, operation)                                                                     \
    { name, "n:n", lower, operation, .usage = "a number", .yields = true }
#define OF_NUMBERS(name, lower, operation)                                                                   \
    { name, "nn:n", lower, operation, .usage = "two numbers" }
#define ORDERING(name, lower, operation)                                                                     \
    { name, "nn:n ii:n", lower, operation, .usage = "two numbers or two ids" }
#define EQUALITY(name, operation)                                                                            \
    { name, "nn:n pp:n ii:n", compare, operation, .usage = "two numbers, two populations or two ids" }
#define RANDOM(name, forms, lower)                                                                           \
    { name, forms, lower, .draws = true, .usage = "nothing" }

static const aff_function functions[] = {
    {"+", "nn:n vv:v", by_axis, AFF_OP_ADD, .usage = "two numbers or two vectors"},
    {"-", "nn:n vv:v", subtract, AFF_OP_SUBTRACT, .usage = "two numbers or two vectors"},
    {"*", "nn:n nv:v vn:v", by_axis, AFF_OP_MULTIPLY,
     .usage = "two numbers, or a number and a vector (for two vectors there are dot and cross)"},
    {"/", "nn:n vn:v", by_axis, AFF_OP_DIVIDE, .usage = "a number or a vector, and then a number"},
    {"^", "nn:n", by_axis, AFF_OP_POWER, .usage = "two numbers (a vector's square is dot(v, v))"},
    {"unary -", "n:n v:v", by_axis, AFF_OP_NEGATE, .usage = "a number or a vector"},
    {"unary +", "n:n v:v", unchanged, .usage = "a number or a vector"},
    ORDERING("<", compare, AFF_OP_LESS),
    ORDERING("<=", compare, AFF_OP_AT_MOST),
    ORDERING(">", reversed, AFF_OP_LESS),
    ORDERING(">=", reversed, AFF_OP_AT_MOST),
    EQUALITY("==", AFF_OP_EQUAL),
    EQUALITY("!=", AFF_OP_UNEQUAL),
    OF_NUMBERS("and", by_axis, AFF_OP_AND),
    OF_NUMBERS("or", by_axis, AFF_OP_OR),
    {"not", "n:n", negation, .usage = "a number"},
    {"if", "nnn:n nvv:v npp:p nii:i", by_axis, AFF_OP_CHOOSE,
     .usage = "a test, and then two values of one type"},
    OF_NUMBER("abs", AFF_OP_ABS),
    OF_NUMBER("sign", AFF_OP_SIGN),
    OF_NUMBER("floor", AFF_OP_FLOOR),
    YIELDING("ceil", ceiling, AFF_OP_FLOOR),
    YIELDING("round", by_axis, AFF_OP_ROUND),
    OF_NUMBER("sqrt", AFF_OP_SQRT),
    OF_NUMBER("exp", AFF_OP_EXP),
    OF_NUMBER("log", AFF_OP_LOG),
    OF_NUMBER("sin", AFF_OP_SINCOS),
    {"cos", "n:n", cosine, .usage = "a number"},
    YIELDING("tan", by_axis, AFF_OP_TAN),
    YIELDING("asin", by_axis, AFF_OP_ASIN),
    YIELDING("acos", by_axis, AFF_OP_ACOS),
    YIELDING("erf", by_axis, AFF_OP_ERF),
    YIELDING("erfc", by_axis, AFF_OP_ERFC),
    OF_NUMBER("tanh", AFF_OP_TANH),
    OF_NUMBERS("atan2", by_axis, AFF_OP_ATAN2),
    OF_NUMBERS("min", by_axis, AFF_OP_MIN),
    OF_NUMBERS("max", by_axis, AFF_OP_MAX),
    OF_NUMBERS("mod", by_axis, AFF_OP_MOD),
    {"clamp", "nnn:n", clamp, .usage = "three numbers"},
    {"vec", "2nn:v 3nnn:v", vec, .usage = "two numbers in 2-D and three in 3-D"},
    {"dot", "vv:n", dot, .usage = "two vectors"},
    {"cross", "2vv:n 3vv:v", cross, .usage = "two vectors"},
    {"length", "v:n", length, .usage = "a vector"},
    {"unit", "v:v", unit, .usage = "a vector"},
    {"angle", "v:n", angle, .usage = "a vector"},
    {"limit", "vn:v", limit, .usage = "a vector and a number"},
    {"rotate", "vn:v 3vnv:v", rotate, .usage = "a vector and a number, which in 3-D an axis may follow"},
    RANDOM("uniform", ":n", uniform),
    RANDOM("normal", ":n", normal),
    RANDOM("normal_vector", ":v", normal),
    RANDOM("direction", ":v", direction),
    {"pair_uniform", ":n", pair_uniform, .draws = true, .usage = "nothing", .yields = true},
    {"pair_normal", ":n", pair_normal, .draws = true, .usage = "nothing", .yields = true},
};

const aff_function *aff_function_find(aff_formula_span name) {
    for (size_t i = 0; i < AFF_COUNT_OF(functions); i++)
        if (aff_span_is(name, functions[i].name))
            return &functions[i];
    return NULL;
}

bool aff_function_reserves(aff_formula_span name) {
    const aff_function *function = aff_function_find(name);
    return function && !function->yields;
}

const char *aff_function_name(size_t index) {
    index += (size_t)(aff_function_find(aff_span_of("if")) - functions);
    return index < AFF_COUNT_OF(functions) ? functions[index].name : NULL;
}

static const char type_letters[] = "nvpi";

/* Finds the form that fits, or blames the first argument that the nearest form does not take. */
static aff_status check(aff_compiler *compiler, const aff_function *function, aff_formula_span place,
                        const aff_term *arguments, int count, aff_formula_type *result) {
    int fitting = -1;
    for (const char *form = function->forms; form; form = strchr(form, ' ')) {
        form += *form == ' ';
        if (isdigit((unsigned char)*form) && *form++ - '0' != compiler->model->dimensions)
            continue;
        if ((int)strcspn(form, ":") != count)
            continue;
        int fits = 0;
        while (fits < count && form[fits] == type_letters[arguments[fits].type])
            fits++;
        if (fits == count) {
            *result = (aff_formula_type)(strchr(type_letters, form[count + 1]) - type_letters);
            return AFF_OK;
        }
        fitting = AFF_MAX(fitting, fits);
    }
    const bool is_extreme = function->operation == AFF_OP_MIN || function->operation == AFF_OP_MAX;
    if (is_extreme && count == 1 && (compiler->current->pairs || compiler->current->role == AFF_ROLE_GLOBAL))
        return aff_refuse(compiler, place, "'%.*s' takes two numbers; over all %s it is '%s'",
                          AFF_SPAN_TEXT(place), compiler->current->pairs ? "pairs" : "afflates",
                          function->operation == AFF_OP_MIN ? "least" : "most");
    if (fitting < 0)
        return aff_refuse(compiler, place, "'%.*s' takes %s, but is given %d value%s", AFF_SPAN_TEXT(place),
                          function->usage, count, count == 1 ? "" : "s");
    bool has_id = false;
    for (int i = 0; i <= fitting; i++)
        has_id |= arguments[i].type == AFF_FORMULA_ID;
    const char *advice = !has_id ? ""
                         : strchr(function->forms, 'i')
                             ? "; for an id that stands for none, write nobody, and test one with != nobody"
                             : "; " AFF_ABOUT_IDS;
    return aff_refuse(compiler, arguments[fitting].span, "'%.*s' takes %s, but this is %s%s",
                      AFF_SPAN_TEXT(place), function->usage, aff_formula_type_name(arguments[fitting].type),
                      advice);
}

static aff_status count_draw(aff_compiler *compiler, const aff_function *function, aff_formula_span place) {
    if (!compiler->current->pairs && (function->lower == pair_uniform || function->lower == pair_normal))
        return aff_refuse(compiler, place,
                          "'%s' is a draw that two partners share, so it belongs in a pair section; an "
                          "afflate's own is %s()",
                          function->name, function->name + strlen("pair_"));
    if (!compiler->draws.stream)
        return aff_refuse(compiler, place,
                          "only [attributes], pair sections, rules, [child] and logs can draw random values");
    if (++compiler->draws.places > AFF_FORMULA_MAX_RANDOM)
        return aff_refuse(compiler, place, "a section may draw at most %d random values",
                          AFF_FORMULA_MAX_RANDOM);
    return AFF_OK;
}

aff_status aff_function_apply(aff_compiler *compiler, const aff_function *function, aff_formula_span place,
                              aff_term *arguments, int count, aff_term *result) {
    *result = (aff_term){0};
    AFF_TRY(check(compiler, function, place, arguments, count, &result->type));
    if (function->draws)
        AFF_TRY(count_draw(compiler, function, place));
    bool is_single = false;
    for (int i = 0; i < count; i++)
        is_single |= aff_dag_at(compiler->dag, arguments[i].nodes[0])->is_single;
    for (int i = 0; is_single && i < count; i++)
        for (int axis = 0; axis < aff_width_of(compiler, arguments[i].type); axis++)
            arguments[i].nodes[axis] = aff_dag_single(compiler->dag, arguments[i].nodes[axis]);
    const int dimensions = aff_width_of(compiler, AFF_FORMULA_VECTOR);
    function->lower(&(call){compiler, compiler->dag, function->operation, arguments, count, dimensions},
                    result);
    return AFF_OK;
}
