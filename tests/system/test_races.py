"""Small threaded runs for the thread sanitizer, which ends a run at its first race."""

import random

import pytest

from launch import simulate, summary
from test_formula_mixtures import draw_model
from test_pair_bits import COMMON, MODELS
from test_thin_and_crowded import KNOT

CASES = {
    "kept lists": MODELS["discs that come and go"] + COMMON,
    "fields, walls and births": draw_model(random.Random(0))[0],
    "a tile that workers share": KNOT,
}
# Without the second, it reports OpenMP's and MPI's own workings.
OPTIONS = {"TSAN_OPTIONS": "halt_on_error=1 ignore_noninstrumented_modules=1"}


@pytest.mark.parametrize("case", CASES)
def test_three_threads_give_the_bits_of_one(tmp_path, case):
    one = simulate(tmp_path, CASES[case], name="one", env=OPTIONS)
    three = simulate(tmp_path, CASES[case], threads=3, env=OPTIONS)
    assert summary(three)["digest"] == summary(one)["digest"]
