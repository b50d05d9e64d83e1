"""A speed, weight or pta that the keys give to all is stored once, but afflates may still differ."""

import numpy as np
import pytest

from formulas import afflates
from launch import simulate

SPACE = "[space]\nregions = 32 32\n[output]\nfields = none\n"
ALIKE = "speed = 0.5\nweight = 2\npta = -1\n"
NAMES = "speed", "weighting", "pta"


def assert_flown(before, after, ticks):
    for name in NAMES:
        assert np.array_equal(after[name], before[name]), name
    apart = after["position"] - before["position"] - ticks * before["speed"][:, None] * before["heading"]
    assert np.abs((apart + 16) % 32 - 16).max() < 1e-4


@pytest.mark.parametrize("ranks, threads", [(1, 2), (3, 1)])
def test_a_few_odd_afflates_keep_their_values_among_the_rest(tmp_path, ranks, threads):
    table = "x,y,speed,weight,pta\n" + "".join(f"{i % 32},{i // 32 % 32},0.5,2,-1\n" for i in range(4000))
    (tmp_path / "few.csv").write_text(table + "3,3,0.9,2,-1\n20,9,0.5,7,-1\n9,27,0.5,2,0.25\n")
    first = simulate(tmp_path, SPACE + "[run]\nticks = 1\n[population.a]\nfile = few.csv\n", name="first")
    run = ("[run]\nstart = first/snapshots/snapshot_000001.h5\nticks = 41\ntile_regions = 16\n"
           "balance_every = 7\n[population.a]\ncount = 4003\n")
    out = simulate(tmp_path, SPACE + run + ALIKE, ranks=ranks, threads=threads)
    before = afflates(first, 1)
    assert [len(set(before[name])) for name in NAMES] == [2, 2, 2]
    assert_flown(before, afflates(out, 41), 40)


def test_a_tile_may_outgrow_the_common_values_and_shrink_again(tmp_path):
    rule = "[rule]\nheading = if(tick == 0, box * 0.6 - position, heading)\n"
    disc = "shape = sphere\ncentre = 19.2 19.2\nsize = 10\n"
    out = simulate(tmp_path, SPACE + "snapshot_every = 10\n[run]\nticks = 40\ntile_regions = 64\n"
                   + rule + "[population.a]\ncount = 60000\n" + disc + ALIKE)
    crowded = afflates(out, 10)
    assert np.all(crowded["position"][:, :2] // 8 == 2, axis=1).sum() > 2**15
    assert [set(crowded[name]) for name in NAMES] == [{0.5}, {2}, {-1}]
    assert_flown(crowded, afflates(out, 40), 30)
