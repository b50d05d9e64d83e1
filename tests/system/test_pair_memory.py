"""`plan` counts a neighbour list by the pairs that the afflates have where they start."""

import re

import pytest
from scipy.spatial import KDTree

from launch import afflate
from starts import read_afflates

MODEL = """
[space]
regions = 100 100 100
[run]
ticks = 0
[population.drop]
count = 30000
{shape}
[attributes]
met = 0
[neighbours]
within = {within}
one = 1
[rule]
met = one
"""
REACH = 1.25  # the range and a usual skin


def planned_bytes(folder, shape, within):
    (folder / "drop.ini").write_text(MODEL.format(shape=shape, within=within))
    return float(re.search(r"memory +(\S+) MiB", afflate("plan", "drop.ini", cwd=folder).stdout)[1]) * 2**20


@pytest.mark.parametrize("shape", ["shape = sphere\nsize = 6", "shape = gaussian\nsize = 2.5",
                                   "min = 40 40 40\nmax = 50 50 50"])
def test_plan_counts_the_list_of_a_drop(tmp_path, shape):
    planned = planned_bytes(tmp_path, shape, 1) - planned_bytes(tmp_path, shape, 0.0625)
    afflate("run", "drop.ini", "--out", "out", cwd=tmp_path)
    tree = KDTree(read_afflates(tmp_path / "out")[0].position.astype(float))
    pairs = (tree.count_neighbors(tree, REACH) - tree.n) / 2
    assert 2 * pairs < planned < 6 * pairs
