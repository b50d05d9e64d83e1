"""clumps, profile and spectrum, on meshes whose answers are known."""

import itertools

import networkx
import numpy as np
import pytest
from constructed import call, distances, post, refusal, strings, write_snapshot
from launch import simulate
from pytest import approx

CUBE = (24, 20, 16)


def ball(centre, radius=3, regions=CUBE):
    return distances(regions, centre) < radius


def centres(clumps):
    return np.transpose([clumps[axis] for axis in "xyz"])


def test_a_ball_across_a_corner_is_one_clump(tmp_path):
    big, small = ball((23, 1, 0), 4), ball((10.5, 10.5, 8.5), 2)
    meshes = {"density": 1 + 49.0 * (big | small), "polarity": 0.5 * big - 1.0 * small,
              "wind/x": 0.25 * big, "wind/y": -0.5 * small, "wind/z": 0.0 * big}
    found = post("clumps", write_snapshot(tmp_path, 7, meshes), "--plot", tmp_path / "clumps.png")
    assert list(found["regions"]) == [big.sum(), small.sum()]
    assert list(found["mass"]) == [50 * big.sum(), 50 * small.sum()]
    assert found["charge"] == approx([25 * big.sum(), -50 * small.sum()])
    assert (centres(found) + 1e-6) % CUBE == approx(np.array([(23, 1, 0), (10.5, 10.5, 8.5)]), abs=1e-5)
    assert found["radius"][0] == approx(4, rel=0.02)
    assert found["gyration"][0] == approx(np.sqrt(np.mean(distances(CUBE, (23, 1, 0))[big] ** 2)))
    assert (found["wind_x"], found["wind_y"]) == (approx([0.25, 0]), approx([0, -0.5]))
    assert np.isnan(found["vx"]).all()
    assert (tmp_path / "clumps.png").read_bytes().startswith(b"\x89PNG")


def test_walls_cut_a_clump_and_counts_are_enough(tmp_path):
    disc = ball((0, 0, 0.5), 6, (40, 30, 1))
    write_snapshot(tmp_path, 0, {"count": np.uint32(9 * disc)}, "reflect periodic periodic")
    found = post("clumps", tmp_path)
    assert list(found["mass"]) == [9 * disc.sum() / 2] * 2
    assert sorted(found["x"]) == approx([8 / np.pi, 40 - 8 / np.pi], abs=0.06)
    assert found["radius"] == approx([6 / np.sqrt(2)] * 2, rel=0.01)
    assert list(found["z"]) == [0.5, 0.5] and np.isnan(found["charge"]).all()


def test_opposite_charges_that_touch_can_be_kept_apart(tmp_path):
    polarity = np.zeros((1, 8, 16))
    polarity[0, 1:3, :3], polarity[0, 1:3, -2:], polarity[0, 1:3, 3:7] = 1, -1, -1
    write_snapshot(tmp_path, 0, {"density": 10 * np.abs(polarity), "polarity": polarity})
    assert post("clumps", tmp_path)["charge"] == approx([-60])
    assert post("clumps", tmp_path, "--by-charge")["charge"] == approx([-80, 60, -40])


def test_a_long_clump_has_its_true_centre_and_a_ring_is_marked(tmp_path):
    density = np.zeros((1, 10, 20))
    density[0, 2, np.arange(12, 30) % 20] = np.arange(1, 19) + 10
    density[0, 7] = 5
    found = post("clumps", write_snapshot(tmp_path, 0, {"density": density}), "--threshold", 1)
    assert found["x"][0] == approx(np.average(np.arange(12, 30) + 0.5, weights=np.arange(11, 29)) - 20)
    assert found["spans"] == ["", "x"] and found["y"] == approx([2.5, 7.5])


@pytest.mark.parametrize("periodic", [(True, True, True), (False, True, False), (True, False, True)])
@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 12, 13), (2, 9, 1)])
def test_clumps_are_the_components_of_the_lattice(tmp_path, periodic, shape):
    density = np.random.default_rng(sum(shape)).random(shape)
    lattice = networkx.Graph()
    for cell in zip(*np.nonzero(density > 0.65)):
        lattice.add_node(cell)
        for axis in range(3):
            other = list(cell)
            other[axis] = (cell[axis] + 1) % shape[axis]
            if density[tuple(other)] > 0.65 and (other[axis] or periodic[2 - axis]):
                lattice.add_edge(cell, tuple(other))
    masses = [sum(density[cell] for cell in part) for part in networkx.connected_components(lattice)]
    write_snapshot(tmp_path, 0, {"density": density}, " ".join("periodic" if p else "open" for p in periodic))
    found = post("clumps", tmp_path, "--threshold", 0.65, "--min-regions", 1)
    assert found["mass"] == approx(sorted(masses, reverse=True))


def test_clumps_keep_their_ids_as_they_cross_an_edge_and_change_rank(tmp_path):
    for step in range(4):
        mover, grower = ball(((21 + 2 * step) % 24, 5, 4)), ball((10, 15 - step, 12))
        write_snapshot(tmp_path, 10 * step, {"density": 50.0 * mover + (20 + 20 * step) * grower})
    found = post("clumps", tmp_path)
    assert list(found["id"]) == [1, 2, 1, 2, 2, 1, 2, 1]
    assert found["vx"] == approx(0.2 * (found["id"] == 1), abs=1e-9)
    assert found["vy"] == approx(-0.1 * (found["id"] == 2), abs=1e-9)


def test_a_merger_and_a_split_are_noted(tmp_path):
    big, small = ball((7, 10, 8), 4), ball((16, 10, 8), 2)
    for tick, dense in enumerate([big | small, big | small | ball((12, 10, 8)), big | small, 0 * big]):
        write_snapshot(tmp_path, tick, {"density": 10.0 * dense})
    found = post("clumps", tmp_path)
    assert list(found["id"]) == [1, 2, 1, 1, 3]
    assert list(np.nan_to_num(found["absorbed"])) == [0, 0, 2, 0, 0]
    assert list(np.nan_to_num(found["parent"])) == [0, 0, 0, 0, 1]
    assert "no clumps" in call("clumps", tmp_path, "--ticks", "last", "--plot", tmp_path / "none.png")[1]


FLIGHT = """
[space]
regions = 32 16
[run]
ticks = {ticks}
[output]
snapshot_every = {every}
[population.a]
count = 2000
min = 2 2
max = 6 6
heading = 1 0
speed = 0.5
[population.b]
count = 1000
min = 18 2
max = 22 6
heading = 1 0
speed = 0.5
"""


@pytest.mark.parametrize("every, more, velocity", [
    (36, "", 0.5), (200, "", 0.5), (70, "[attributes]\nvelocity = vec(-0.5, 0)", -0.5),
    (140, "[rules]\nslowing = 1e6\nfloor = 0.5", 0.25), (66, "[rule]\nstep = 0.5", np.nan),
    (8, "[rule]\nstep = 0.5", 0.5)])
def test_a_clump_s_velocity_counts_its_laps_of_the_box(tmp_path, every, more, velocity):
    found = post("clumps", simulate(tmp_path, FLIGHT.format(ticks=2 * every, every=every) + more))
    assert list(found["id"]) == [1, 2] * 3
    assert found["vx"] == pytest.approx(velocity, abs=2e-3, nan_ok=True) and not found["vy"].round(2).any()


def test_meshes_alone_leave_laps_in_doubt(tmp_path):
    out = simulate(tmp_path, FLIGHT.format(ticks=66, every=66), "--set=output.afflates=none")
    assert np.isnan(post("clumps", out)["vx"]).all()


def test_a_background_is_no_clump_and_a_population_can_be_searched(tmp_path):
    lens, clump = 100.0 * ball((5, 5, 5)), 30.0 * ball((15, 12, 9))
    write_snapshot(tmp_path, 0, {"density": lens + clump, "density1_red_sea": clump / 3},
                   extras={"afflate/background": lens, "afflate/populations": strings(["a", "red sea"])})
    assert list(post("clumps", tmp_path)["mass"]) == [clump.sum()]
    assert list(post("clumps", tmp_path, "--field", "density.red sea")["mass"]) == [clump.sum() / 3]


@pytest.mark.parametrize("field", ["density.red", "density_red"])
def test_one_population_is_not_given_the_charge_and_wind_of_all(tmp_path, field):
    clump = 1.0 * ball((15, 12, 9))
    write_snapshot(tmp_path, 0, {"density": 30 * clump, "density_red": 10 * clump, "polarity": clump,
                                 "wind/x": clump}, extras={"afflate/populations": strings(["a", "red"])})
    whole, part = post("clumps", tmp_path, "--field", "density"), post("clumps", tmp_path, "--field", field)
    assert (whole["charge"][0], whole["wind_x"][0]) == approx((30 * clump.sum(), 1))
    assert np.isnan([part["charge"][0], part["wind_x"][0]]).all()


@pytest.mark.parametrize("regions", [(32, 32, 32), (32, 40, 1)])
def test_the_profile_follows_a_moving_clump(tmp_path, regions):
    for step in range(4):
        z = 0.5 if regions[2] == 1 else 30.5
        r = distances(regions, ((29.5 + step) % 32, 1.5, z))
        write_snapshot(tmp_path, 100 * step, {"density": 1 + 80 * np.exp(-r**2 / 18)
                                              + 20 * ball((14, 18, 0.5), 2, regions)})
    found = post("profile", tmp_path, "--ticks", "all", "--width", 0.013, "--radius", 5.9)
    assert found["mass"] == approx(1 + 80 * np.exp(-found["r"] ** 2 / 18))
    assert found["r"][:3] == approx([0, 1, np.sqrt(2)], abs=1e-6) and set(found["snapshots"]) == {4}
    assert found["regions"][1] == (4 if regions[2] == 1 else 6)
    other = post("profile", tmp_path, "--clump", 2, "--radius", 2, "--plot", tmp_path / "profile.pdf")
    assert other["mass"] == approx([21, 21], abs=0.01) and set(other["snapshots"]) == {2}
    assert "it has 1, 2" in refusal("profile", tmp_path, "--clump", 3)


def test_two_clumps_that_touch_are_not_profiled_by_default(tmp_path):
    pair = ball((5, 5, 4)) | ball((10.5, 5, 4))
    write_snapshot(tmp_path, 0, {"density": 90.0 * pair + 40 * ball((18, 15, 11))})
    assert post("profile", tmp_path)["mass"][0] == 40
    assert "clump 1 is not round" in call("profile", tmp_path, "--clump", 1)[1]


def test_a_profile_round_a_point_stops_at_a_wall(tmp_path):
    density = np.zeros((1, 10, 10))
    density[0, :, 9] = 7
    write_snapshot(tmp_path, 0, {"density": density}, "reflect periodic periodic")
    found = post("profile", tmp_path, "--centre", 0.5, 0.5, "--radius", 2)
    assert list(found["regions"]) == [1, 5] and not found["mass"].any()
    assert "outside the space" in refusal("profile", tmp_path, "--centre", 11, 1)


def test_a_profile_along_each_axis_averages_over_ticks(tmp_path):
    z, y, x = np.indices(CUBE[::-1]) + 0.5
    for tick in (0, 10):
        write_snapshot(tmp_path, tick, {"density": x + 10 * y + 100 * z + tick})
    for axis, factor, size in zip("xyz", (1, 10, 100), CUBE):
        found = post("profile", tmp_path, "--axis", axis, "--ticks", "0:")
        assert found["mass"] == approx(12 + 100 + 800 + 5 + factor * (found[axis] - size / 2))
        assert found["error"] == approx(np.full(size, 5))


@pytest.mark.parametrize("boundary, shape", itertools.product(
    ["periodic periodic periodic", "reflect open periodic"], [(16, 20, 24), (1, 60, 90)]))
def test_independent_afflates_have_a_structure_factor_of_one(tmp_path, boundary, shape):
    random = np.random.default_rng(5)
    for tick in range(8):
        write_snapshot(tmp_path, tick, {"count": np.uint32(random.poisson(7, shape))}, boundary)
    found = post("spectrum", tmp_path, "--ticks", "all")
    assert (np.abs(found["S"] - 1) < 4.5 * np.sqrt(2 / (8 * found["modes"]))).all()
    assert np.average(found["S"], weights=found["modes"]) == approx(1, abs=0.04)


@pytest.mark.parametrize("boundary, waves", [("periodic", 4), ("reflect", 2.5)])
def test_a_wave_has_all_its_power_at_its_wavenumber(tmp_path, boundary, waves):
    count = np.zeros((1, 8, 32)) + 10 + 4 * np.cos(2 * np.pi * waves * (np.arange(32) + 0.5) / 32)
    write_snapshot(tmp_path, 0, {"count": count}, f"{boundary} periodic periodic")
    found = post("spectrum", tmp_path, "--each", "--plot", tmp_path / "spectrum.svg")
    peak = found["S"].argmax()
    assert found["wavelength"][peak] == approx(32 / waves, rel=0.05)
    assert found["S"][peak] * found["modes"][peak] == approx(count.size * count.var() / 10)
    assert np.delete(found["S"], peak).max() < 1e-12
