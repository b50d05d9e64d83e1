"""The compiler regroups and mirrors a pair's terms. Seeded random ones must still mean what they say."""

import random

import numpy as np
import pytest

from formulas import afflates
from launch import PATHS, simulate, summary

SUMS = 10
CONFIG = """
[space]
regions = {regions}
[run]
ticks = 1
[population.all]
count = 150
[attributes]
tag = 0.5 + uniform()
{attributes}
[neighbours]
{terms}
[rule]
{rules}
[output]
snapshot_every = 1
"""
# P is positive, S has either sign, and V is a vector. None loses much to cancellation.
FORMS = {
    "P": ["P * P", "P / P", "(P + P)", "(P)^2", "(P)^3", "(P)^-1", "(P)^-2", "sqrt(P)", "exp(-distance) * P",
          "length(V)", "min(P, P)", "(0.5 / distance)^6", "if(S > 0, P, P)"],
    "S": ["S * P", "S / P", "(-S)", "S * S", "(S)^3", "(V).x", "abs(S)", "tanh(S)", "sign(S)",
          "if(distance < 0.5, S, 0)"],
    "V": ["P * V", "V / P", "S * V", "(-V)", "unit(V)", "if(distance < 0.5, V, V)", "if(S > 0, V, 0 * V)",
          "(P * offset + P * offset)"],
}
LEAVES = {
    "P": ["distance", "distance", "3", "0.2", "tag", "other.tag", "(tag * other.tag)", "(tag + other.tag)"],
    "S": ["offset.x", "offset.y", "(other.tag - tag)", "heading.x", "other.heading.y", "(-2)"],
    "V": ["offset", "offset", "offset", "unit(offset)", "other.heading", "(other.heading - heading)"],
}
AS_PYTHON = {"other.": "other_", "^": "**", "if(": "where(", ".x": "[..., :1]", ".y": "[..., 1:2]"}


def draw_term(draw, kind, depth):
    if depth == 0 or draw.random() < 0.2:
        return draw.choice(LEAVES[kind])
    return "".join(f"({draw_term(draw, part, depth - 1)})" if part in FORMS else part
                   for part in draw.choice(FORMS[kind]))


def read_plainly(term, start, regions):
    """Each afflate's sum, and that of the terms' sizes. Values are indexed by owner, other and axis."""
    position, heading = (start[name][:, : len(regions)] for name in ("position", "heading"))
    offset = position[None] - position[:, None]
    offset -= np.round(offset / regions) * regions

    def length(vector):
        return np.linalg.norm(vector, axis=2, keepdims=True)

    names = {"offset": offset, "distance": length(offset), "length": length, "where": np.where,
             "tag": start["tag"][:, None, None], "other_tag": start["tag"][None, :, None],
             "heading": heading[:, None], "other_heading": heading[None], "min": np.minimum,
             "unit": lambda vector: vector / np.maximum(length(vector), 1e-300)}
    for old, new in AS_PYTHON.items():
        term = term.replace(old, new)
    with np.errstate(all="ignore"):
        values = eval(term, vars(np) | {"abs": np.abs} | names)
    terms = np.where((0 < length(offset)) & (length(offset) < 1), values, 0)
    return terms.sum(1), np.abs(terms).max(2).sum(1)


@pytest.mark.parametrize("seed", range(8))
def test_random_terms_match_a_plain_reading_from_either_end(tmp_path, seed):
    draw = random.Random(seed)
    regions = [(5, 4), (3, 3, 3)][seed % 2]
    kinds = [draw.choice("PSVV") for _ in range(SUMS)]
    terms = [draw_term(draw, kind, 2) for kind in kinds]
    config = CONFIG.format(
        regions=" ".join(map(str, regions)),
        attributes="\n".join(f"kept{i} = 0{' * heading' * (kind == 'V')}" for i, kind in enumerate(kinds)),
        terms="\n".join(f"sum{i} = {term}" for i, term in enumerate(terms)),
        rules="\n".join(f"kept{i} = sum{i}" for i in range(SUMS)))
    half = simulate(tmp_path, config, env={"AFFLATE_SIMD": PATHS[-1 - seed % 2]})
    start, end = afflates(half, 0), afflates(half, 1)
    for i, term in enumerate(terms):
        expected, sizes = read_plainly(term, start, regions)
        found = end[f"kept{i}"].reshape(len(expected), -1)[:, : expected.shape[1]]
        assert (np.abs(found - expected) <= 1e-5 * sizes[:, None]).all(), term
    full = simulate(tmp_path, config, name="full", env={"AFFLATE_SIMD": "scalar", "AFFLATE_PAIRS": "full"})
    assert summary(full)["digest"] == summary(half)["digest"]
