"""afflate-post export, read back by gsd, ASE, LAMMPS and import; and the manual's whole path."""

import os
import re
import shlex
import sys

import ase.io
import gsd.hoomd
import h5py
import numpy as np
import plain_model
import pytest
from constructed import call, refusal
from launch import BUILD, LAUNCHER, POST, ROOT, environment, execute, simulate
from particle_files import imported, lammps
from pytest import approx
from scipy.spatial.transform import Rotation

from afflate_post import Run

CONFIG = """
[space]
regions  = {}
boundary = {}
[run]
ticks = 4
[population.cold gas]
count  = 30
speed  = 0 1
weight = 1 3
[population.Été]
count   = 20
heading = -1 0{}
pta     = -1 1
[output]
snapshot_every = 2
"""
SPACES = {"3-D": ("6 5 4", "periodic reflect periodic", " 0"), "2-D": ("7 4", "periodic", "")}


@pytest.fixture(scope="module", params=SPACES)
def run(request, tmp_path_factory):
    """Its snapshots get a number `type` and a vector `spin`, which follow from the id."""
    run = Run(simulate(tmp_path_factory.mktemp("run"), CONFIG.format(*SPACES[request.param])))
    for snapshot in run:
        with h5py.File(snapshot.path, "r+") as file:
            group = file[f"data/{snapshot.tick}/particles/afflates"]
            for name, factor in {"type": 0.5, "spin/x": 1, "spin/y": 2, "spin/z": 3}.items():
                group[name] = np.float32(factor * group["id"][:])
    return run


def state(run, tick):
    found = plain_model.read(run.path, tick)
    found.x[:, run[0].space.dimensions:] = 0
    return found


def exported(run, path, *options):
    assert call("export", run.path, "-o", path, *options) == ("", "")
    return path


def test_gsd_reads_every_frame(run, tmp_path):
    space = run[0].space
    size = np.where(np.arange(3) < space.dimensions, space.regions, 0)
    with gsd.hoomd.open(exported(run, tmp_path / "run.gsd")) as frames:
        assert [frame.configuration.step for frame in frames] == [0, 2, 4]
        for frame in frames:
            expected, particles = state(run, frame.configuration.step), frame.particles
            assert frame.configuration.dimensions == space.dimensions
            assert list(frame.configuration.box) == [*size, 0, 0, 0]
            assert (particles.types, list(particles.typeid)) == (["cold gas", "Été"], [0] * 30 + [1] * 20)
            assert particles.position == approx(expected.x - size / 2, abs=3e-7)
            turns = Rotation.from_quat(particles.orientation[:, [1, 2, 3, 0]])
            assert turns.apply([1, 0, 0]) == approx(expected.u, abs=1e-6)
            assert particles.velocity == approx(expected.u * expected.c[:, None], abs=1e-6)
            assert list(frame.log["particles/id"]) == list(range(1, 51))
            assert (frame.log["particles/spin"] == np.outer(expected.id, [1, 2, 3])).all()


def test_ase_reads_the_xyz(run, tmp_path):
    frames = ase.io.read(exported(run, tmp_path / "run.xyz", "--ticks", "2:"), ":")
    atoms, expected = frames[-1], state(run, 4)
    assert [atoms.info["Time"] for atoms in frames] == [2, 4]
    assert (tuple(atoms.cell.lengths()), tuple(atoms.pbc)) == (run[0].space.regions, run[0].space.periodic)
    assert (atoms.positions == expected.x).all() and (np.float32(atoms.arrays["dipoles"]) == expected.u).all()
    assert list(atoms.arrays["type"]) == ["cold_gas"] * 30 + ["Été"] * 20
    assert list(atoms.arrays["attribute_type"]) == list(expected.id / 2)


def test_lammps_reads_the_dump(run, tmp_path):
    exported(run, tmp_path / "run.lammpstrj")
    styles = " ".join("p" if is_periodic else "f" for is_periodic in run[0].space.periodic)
    lammps(tmp_path, f"boundary {styles}\nregion box block 0 1 0 1 0 1\ncreate_box 2 box\nmass * 1\n"
           "read_dump run.lammpstrj 2 x y z vx vy vz add keep\n"
           "write_dump all custom back.dump id type x y z vx vy vz modify sort id format float %.17g\n")
    atoms, expected = np.loadtxt(tmp_path / "back.dump", skiprows=9), state(run, 2)
    assert (atoms[:, :5] == np.c_[expected.id, expected.population + 1, expected.x]).all()
    assert atoms[:, 5:] == approx(expected.u * expected.c[:, None], abs=1e-6)


@pytest.mark.parametrize("suffix", [".gsd", ".lammpstrj", ".xyz"])
def test_import_reads_it_back_and_the_run_goes_on(run, tmp_path, suffix):
    found = imported(exported(run, tmp_path / f"run{suffix}"), "--frame", 1, "--region-size", 1)
    assert list(found.tables) == ["cold gas" if suffix == ".gsd" else "cold_gas", "Été"]
    assert "warning" not in found.notes
    assert (found.table.vector("spin_") == np.outer(range(1, 31), [1, 2, 3])).all()
    assert list(found.table["type"]) == [i / 2 for i in range(1, 31)]
    again = Run(simulate(tmp_path, found.sections + "[run]\nticks = 2\n"))
    assert again[0].space == run[0].space
    ours, expected = state(again, 2), state(run, 4)
    assert ours.x == approx(expected.x, abs=3e-6) and ours.u == approx(expected.u, abs=1e-6)
    assert (np.c_[ours.c, ours.w, ours.p] == np.c_[expected.c, expected.w, expected.p]).all()


def test_a_run_that_empties_and_an_afflate_at_the_edge(tmp_path):
    out = simulate(tmp_path, "[space]\nregions = 200 2\nboundary = open\n[run]\nticks = 1\n[population.a]\n"
                   "count = 1\nmin = 199.9999999 1\nmax = 199.9999999 1\nheading = 1 0\n"
                   "[output]\nsnapshot_every = 1\n")
    with gsd.hoomd.open(exported(Run(out), tmp_path / "run.gsd")) as frames:
        assert 99.999 < frames[0].particles.position[0, 0] < 100 and frames[1].particles.N == 0
    for suffix in ".gsd", ".xyz", ".lammpstrj":
        path = exported(Run(out), tmp_path / f"run{suffix}")
        assert "frame 1 holds no particles" in refusal("import", path, "-o", tmp_path / "table.h5")


def test_a_failed_export_keeps_the_old_file(tmp_path):
    out = simulate(tmp_path, CONFIG.format(*SPACES["2-D"]))
    assert "must end in one of .gsd" in refusal("export", out, "-o", tmp_path / "run.dcd")
    old = exported(Run(out), tmp_path / "run.xyz").read_bytes()
    before = set(tmp_path.iterdir())
    os.truncate(Run(out)[-1].path, 3000)
    assert "snapshot_000004.h5: damaged" in refusal("export", out, "-o", tmp_path / "run.xyz")
    assert (tmp_path / "run.xyz").read_bytes() == old and set(tmp_path.iterdir()) == before


def test_only_a_leapfrog_s_velocity_is_brought_up_to_date(tmp_path):
    """Some are about to bounce, and the grains are in a bath."""
    out = simulate(tmp_path, """
        [space]
        size = 4 4
        boundary = reflect
        [run]
        dt = 0.125
        ticks = 3
        [population.balls]
        count = 200
        [population.grains]
        count = 10
        [attributes]
        velocity = direction()
        [rule]
        velocity = velocity + (box / 2 - position) * dt
        [rule.grains]
        kick = sqrt(dt) * normal_vector() / 9
        velocity = velocity - velocity * dt + kick
        """)
    assert execute([POST, "export", out, "-o", tmp_path / "a.gsd"], environment()).stderr == ""
    afflates = Run(out)[-1].afflates
    at, velocity, kind = (afflates[name][np.argsort(afflates["id"])]
                          for name in ("position", "velocity", "population"))
    with gsd.hoomd.open(tmp_path / "a.gsd") as frames:
        assert frames[-1].particles.velocity[:, :2] == approx(
            velocity + (kind == 0)[:, None] * (2 - at[:, :2]) / 16, abs=1e-6)
        # No heading is used, so the velocity's direction stands in.
        last = frames[-1].particles
        assert Rotation.from_quat(np.roll(last.orientation, -1, axis=1)).apply([1, 0, 0]) == approx(
            last.velocity / np.linalg.norm(last.velocity, axis=1)[:, None], abs=1e-5)
    directions = velocity / np.linalg.norm(velocity, axis=1)[:, None]
    assert Run(out).stats["order"][-1] == approx(np.linalg.norm(directions.mean(axis=0)), abs=1e-6)


def test_the_manual_goes_on_from_lammps_as_lammps_does(tmp_path):
    page = (ROOT / "docs/exchange.md").read_text()
    script = "".join(re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    script = script.replace("/usr/bin/python3", sys.executable).replace("mpirun -n", shlex.join(LAUNCHER))
    execute(["bash", "-euo", "pipefail", "-c", script], environment(PATH=f"{BUILD}:{os.environ['PATH']}"),
            tmp_path)
    printed = re.search(r"^```ini\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)[1]
    assert (tmp_path / "melt.ini").read_text().startswith(printed.replace("/home/you", str(tmp_path)))

    lammps(tmp_path, (tmp_path / "melt.in").read_text() + 'print "$(press:%.12g)" file press\nrun 100\n')
    liquid = Run(tmp_path / "liquid")
    assert liquid.stats["pressure"][1] == approx(float((tmp_path / "press").read_text()), rel=1e-5)
    atoms = np.loadtxt((tmp_path / "melt.lammpstrj").read_text().splitlines()[-864:])
    atoms, side = atoms[np.lexsort((atoms[:, 0], atoms[:, 1]))], liquid[0].space.size[0]
    with gsd.hoomd.open(tmp_path / "liquid.gsd") as frames:
        assert [frame.configuration.step for frame in frames] == [0, 50, 100]
        laps = (frames[-1].particles.position - atoms[:, 2:5]) / side
        assert laps == approx(np.round(laps), abs=1e-4)
        assert list(frames[-1].particles.typeid) == list(atoms[:, 1] - 1)
        assert frames[-1].particles.velocity == approx(atoms[:, 5:], abs=0.005)
