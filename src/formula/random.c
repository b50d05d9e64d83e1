/* Random values, all made from uniform ones. The places of a section take those in turn, four to a stream. */
#include "formula/compiler.h"

#include <math.h>

static aff_node_index uniform_at(aff_compiler *compiler, int index) {
    return aff_dag_draw(compiler->dag, compiler->draws.stream + (uint32_t)index / 4) + (uint32_t)index % 4;
}

/* The sine of an angle, and in the next node its cosine. */
static aff_node_index turn(aff_dag *dag, aff_node_index uniform) {
    aff_node_index centred = AFF_APPLY(dag, AFF_OP_SUBTRACT, uniform, aff_dag_constant(dag, 0.5));
    return AFF_APPLY(dag, AFF_OP_SINCOS,
                     AFF_APPLY(dag, AFF_OP_MULTIPLY, centred, aff_dag_constant(dag, 2 * M_PI)));
}

aff_node_index aff_draw_uniform(aff_compiler *compiler) {
    return uniform_at(compiler, compiler->draws.uniforms++);
}

/* They come in twos. */
aff_node_index aff_draw_normal(aff_compiler *compiler) {
    aff_dag *dag = compiler->dag;
    aff_draws *draws = &compiler->draws;
    const bool is_second = draws->spare_normal >= 0;
    const int first = is_second ? draws->spare_normal : draws->uniforms;
    draws->spare_normal = is_second ? -1 : first;
    draws->uniforms += is_second ? 0 : 2;
    const aff_node_index chance = uniform_at(compiler, first);
    return AFF_APPLY(dag, AFF_OP_NORMALS, chance, uniform_at(compiler, first + 1)) + is_second;
}

/* On a sphere z is uniform. With z = 2u - 1, the rest has the length 2 sqrt(u (1 - u)). */
void aff_draw_direction(aff_compiler *compiler, aff_node_index nodes[3]) {
    aff_dag *dag = compiler->dag;
    nodes[1] = turn(dag, aff_draw_uniform(compiler));
    nodes[0] = nodes[1] + 1;
    if (compiler->model->dimensions == 2)
        return;
    const aff_node_index two = aff_dag_constant(dag, 2);
    const aff_node_index twice = AFF_APPLY(dag, AFF_OP_MULTIPLY, aff_draw_uniform(compiler), two);
    const aff_node_index ring =
        AFF_APPLY(dag, AFF_OP_SQRT,
                  AFF_APPLY(dag, AFF_OP_MULTIPLY, twice, AFF_APPLY(dag, AFF_OP_SUBTRACT, two, twice)));
    for (int axis = 0; axis < 2; axis++)
        nodes[axis] = AFF_APPLY(dag, AFF_OP_MULTIPLY, nodes[axis], ring);
    nodes[2] = AFF_APPLY(dag, AFF_OP_SUBTRACT, twice, aff_dag_constant(dag, 1));
}
