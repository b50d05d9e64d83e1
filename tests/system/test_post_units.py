"""afflate-post in the user's units: regions that are not cubes, at any scale, against plain readings."""

import itertools
from xml.etree import ElementTree

import gsd.hoomd
import h5py
import matplotlib
import numpy as np
import pytest
from constructed import call, post, refusal, strings, write_run, write_snapshot, write_tracks
from launch import simulate
from particle_files import dump, imported, saved
from pytest import approx

from afflate_post import Run, Snapshot, Tracks

SIZE, REGIONS = np.array([10.078, 7.3, 8.9]), (4, 5, 3)
every_scale = pytest.mark.parametrize("scale", [1e-9, 1e9])


def near(expected, rel=1e-6):
    """With no absolute tolerance, which small values would all pass."""
    return approx(expected, rel=rel, abs=0)


def write(folder, size, regions, points=None, tick=0, meshes=None, columns=None, rules="",
          boundary="periodic periodic periodic", **units):
    """Meshes are indexed x, y, z here."""
    meshes, extras = dict(meshes or {}), {"afflate/populations": strings("a")}
    extras["afflate/configuration"] = np.bytes_(f"[rules]\nscatter = 0\n\n{rules}")
    if len(size) == 2:
        size, regions = (*size, min(np.divide(size, regions))), (*regions, 1)
    if points is not None:
        points = np.c_[points, np.full((len(points), 3 - points.shape[1]), size[2] / 2)]
        meshes["count"] = np.histogramdd(points, regions, [(0, side) for side in size])[0]
        columns = {"id": np.arange(len(points)) + 1, "population": np.zeros(len(points), np.uint8),
                   "position": points, **(columns or {})}
        for name, values in columns.items():
            parts = {"": values} if values.ndim == 1 else {f"/{x}": v for x, v in zip("xyz", values.T)}
            extras.update({f"data/{tick}/particles/afflates/{name}{end}": v for end, v in parts.items()})
    return write_snapshot(folder, tick, {name: values.reshape(regions).T for name, values in meshes.items()},
                          boundary, extras, size=size, **units)


def middles(size, regions):
    return np.stack(np.meshgrid(*((np.arange(n) + 0.5) * side / n for side, n in zip(size, regions)),
                                indexing="ij"), axis=-1)


def apart(a, b, size):
    steps = np.abs(a - b)
    return np.linalg.norm(np.minimum(steps, size - steps), axis=-1)


@every_scale
def test_pairs_clusters_and_local_density(tmp_path, scale):
    size, count, random = SIZE * scale, 400, np.random.default_rng(1)
    points = random.uniform(0, size, (count, 3))
    points[:40] = (points[[0, 1]].repeat(20, axis=0) + random.normal(0, 0.1 * scale, (40, 3))) % size
    path = write(tmp_path, size, REGIONS, points)
    distances = apart(points[:, None], points, size) + np.diag(np.full(count, np.inf))
    edges = np.linspace(0, size[1] / 2, 51)
    found = post("rdf", path)
    assert found["r"] == near((edges[1:] + edges[:-1]) / 2)
    ideal = count * (count - 1) * np.diff(4 / 3 * np.pi * edges**3) / size.prod()
    assert found["g"] == near(np.histogram(distances, edges)[0] / ideal)
    labels = np.arange(count)
    for _ in range(60):
        labels = np.minimum(labels, np.where(distances < 0.9 * scale, labels, count).min(axis=1))
    found = post("clusters", path, "--within", 0.9 * scale)
    assert (found["clusters"], found["largest"]) == (len(set(labels)), np.bincount(labels).max())
    found = post("histogram", path, "--density", scale)
    assert found["count"] @ found["value"] == near((distances < scale).sum() / (4 / 3 * np.pi * scale**3))
    assert float(refusal("rdf", path, "--radius", 4 * scale).split("give at most")[1]) == size[1] / 2
    assert (Snapshot(path).counts("a") == Snapshot(path).meshes["count"]).all()


@pytest.mark.parametrize("command, column", [("rdf", "r"), ("fluctuations", "side")])
def test_defaults_do_not_follow_the_regions(tmp_path, command, column):
    points = np.random.default_rng(2).uniform(0, (30e-9, 40e-9), (1200, 2))
    coarse, fine = (post(command, write(tmp_path / str(regions[0]), (30e-9, 40e-9), regions, points))
                    for regions in ((2, 3), (41, 53)))
    np.testing.assert_equal(coarse, fine)
    assert coarse[column][0] == near({"r": 5e-9 / 100, "side": 1e-9}[column])


@every_scale
def test_a_gas_in_a_round_dish_is_ideal(tmp_path, scale):
    size, regions, random = np.array([20, 21]) * scale, (13, 31), np.random.default_rng(3)
    clearance = np.float32(9 * scale - np.linalg.norm(middles(size, regions) - size / 2, axis=-1))
    for tick in range(6):
        points = random.uniform(0, size, (2000, 2))
        points = points[np.linalg.norm(points - size / 2, axis=1) < 9 * scale][:1000]
        write(tmp_path, size, regions, points, tick, {"clearance": clearance}, boundary="slide " * 3)
    density = 1000 / (np.pi * (9 * scale) ** 2)
    assert post("rdf", tmp_path, "--radius", 6 * scale, "--width", scale)["g"] == approx(1, abs=0.03)
    found = post("histogram", tmp_path, "--density", 2 * scale)
    assert np.average(found["value"], weights=found["count"]) == near(density, 0.02)
    found = post("fluctuations", tmp_path, "--sides", scale, 2 * scale)
    assert found["mean"] == near(density * found["side"] ** 2, 0.04)


@every_scale
def test_fluctuations_count_squares_of_the_side_given(tmp_path, scale):
    size, points = np.array([12, 9]) * scale, np.random.default_rng(4).uniform(0, (12, 9), (108, 2))
    found = post("fluctuations", write(tmp_path / "all", size, (5, 2), points * scale), "--sides", 3 * scale)
    held = [((points - corner) % (12, 9) < 3).all(axis=1).sum() for corner in np.ndindex(12, 9)]
    assert [*found["side"], *found["mean"], *found["variance"]] == near([3 * scale, 9, np.var(held)])
    # With a mesh alone, a box is the nearest whole regions: 2 by 1 of 1.2 by 4.5.
    path = write(tmp_path / "mesh", size, (10, 2), meshes={"count": np.arange(20) % 3})
    found = post("fluctuations", path, "--sides", 2.5 * scale)
    assert [*found["side"], *found["mean"]] == near([np.sqrt(2.4 * 4.5) * scale, 1.9])


@every_scale
def test_a_moving_clump_and_its_profile(tmp_path, scale):
    size, regions, dt = SIZE * scale, (20, 12, 28), 0.01 / scale
    places, spacing = middles(size, regions), size / regions
    for tick in 0, 10:
        centre = places[19 if tick == 0 else 0, 3, 27]
        distance = apart(places, centre, size)
        inside = distance < 2 * scale
        write(tmp_path, size, regions, tick=tick, meshes={"density": np.float32(inside * 3 / scale**3)},
              dt=dt)
    found = {name: values[-1] for name, values in post("clumps", tmp_path).items()}
    volume = inside.sum() * spacing.prod()
    assert [found[name] for name in ("time", "x", "y", "z", "vx", "mass", "radius", "gyration")] == near(
        [10 * dt, *centre, spacing[0] / (10 * dt), 3 * volume / scale**3, np.cbrt(0.75 * volume / np.pi),
         np.sqrt(np.mean(distance[inside] ** 2))])
    shells = np.where(distance < size[1] / 2, np.floor(distance / spacing[1] + 1e-9), -1)
    for options in [], ["--centre", *centre]:
        found = post("profile", tmp_path, "--ticks", "last", *options)
        assert found["r"][1:] == near([distance[shells == i].mean() for i in range(1, 6)])
        assert found["mass"] == near([3 / scale**3 * inside[shells == i].mean() for i in range(6)])
    assert post("profile", tmp_path, "--axis", "z")["z"] == near(places[0, 0, :, 2])


@every_scale
def test_a_wave_has_its_length_and_its_power(tmp_path, scale):
    size, regions = np.array([24, 12]) * scale, (16, 40)
    counts = 50 + 10 * np.cos(2 * np.pi * middles(size, regions)[..., 0] / (24 * scale))
    path = write(tmp_path, size, regions, meshes={"count": counts, "density": counts * 640 / size.prod()})
    for field in "count", "density":
        found = post("spectrum", path, "--field", field)
        assert [found["wavelength"][0], found["S"][0]] == near([24 * scale, (5 * 640) ** 2 / (50 * 640)])
        assert found["k"][-1] == near(np.pi / (1.5 * scale), 0.05)


@every_scale
def test_a_histogram_of_one_value_has_its_scale(tmp_path, scale):
    path = write(tmp_path, SIZE, REGIONS, np.ones((5, 3)), columns={"speed": np.full(5, 3 * scale, "f4")})
    found = post("histogram", path, "--of", "speed")
    assert [found["low"][0], found["high"][-1], found["count"].sum()] == near([1.5 * scale, 4.5 * scale, 5])


def flights(path, scale, dt, **labels):
    """Straight, many times round the box."""
    ticks, velocity = np.arange(0, 200, 5), np.array([[0.3, 0, 0], [0.1, -0.2, 0.2]]) * scale / dt
    flown = scale + ticks[:, None, None] * dt * velocity
    write_tracks(path, ticks, flown % (SIZE * scale), REGIONS, size=SIZE * scale, dt=dt,
                 laps=flown // (SIZE * scale), **labels)
    return path, flown


@every_scale
def test_displacements_against_time(tmp_path, scale):
    dt = 0.1 / scale
    path, flown = flights(tmp_path / "tracks.h5", scale, dt)
    assert Tracks(path).unwrapped() == approx(flown, abs=1e-9 * scale)
    assert Tracks(path).to_pandas()["time"].max() == near(195 * dt)
    found = post("msd", path, "--max-lag", 1.5 / scale)
    assert found["lag"] == near(np.array([5, 10, 15]) * dt)
    assert found["msd"] == near((0.3 * scale / dt * found["lag"]) ** 2)
    assert call("msd", path)[1] == ""


def sweep(folder, **labels):
    """The engine chose regions to suit each count."""
    for count, regions in (100, 2), (900, 5):
        settings = {"space": {"size": [8.5, 8.5], "regions": [regions] * 2, "unit": labels.get("length", "")},
                    "run": {"dt": 0.25, "unit": labels.get("time", "")},
                    "population.a": {"count": count, "radius": 8.5 / regions}}
        write_run(folder / str(count), settings, tick=[0, 4, 8], time=[0, 1, 2], mean_speed=[1, 2, 4])
    return folder


def test_series_keep_their_time_and_leave_out_chosen_regions(tmp_path):
    found = post("stats", sweep(tmp_path), "--columns", "mean_speed")
    assert list(found) == ["run", "population.a.count", "tick", "time", "mean_speed"]
    assert [name for name in post("sweep", tmp_path) if "time" in name or "regions" in name] == []
    for regions in 4, 8:
        write_run(tmp_path / "fine" / str(regions), {"space": {"size": [1, 1], "regions": [regions] * 2}},
                  tick=[0], time=[7])
    assert {"space.regions", "time_error"} <= set(post("sweep", tmp_path / "fine"))


def test_plots_are_labelled_with_the_user_s_words_as_text(tmp_path):
    length, time = r"$\nm", "$s<$"
    labels = {"length_unit": np.bytes_(length), "time_unit": time}
    path = write(tmp_path / "run", SIZE, REGIONS, np.random.default_rng(5).uniform(0, SIZE, (50, 3)), 4,
                 {"density": np.ones(REGIONS)}, dt=0.5, **labels)
    tracks, runs = flights(tmp_path / "tracks.h5", 1, 0.1, **labels)[0], tmp_path / "runs"
    sweep(runs, length=length, time=time)
    for words, expected in (
            (["stats", runs], [f"time ({time})", f"mean speed ({length} / {time})"]),
            (["msd", tracks], [f"lag ({time})", f"mean squared displacement (({length})²)"]),
            (["clumps", path], [f"time 2 {time}", f"x ({length})", f"mass (1 / ({length})³), mean along z"])):
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            call(*words, "--plot", tmp_path / "plot.svg")
        texts = {"".join("".join(each.itertext()).split())
                 for each in ElementTree.parse(tmp_path / "plot.svg").iterfind(".//{*}text")}
        # Matplotlib writes the letters of a line with mathematics in an order of its own.
        assert all(sorted(label.replace(" ", "")) in map(sorted, texts) for label in expected), texts


def test_import_keeps_a_box_that_does_not_start_at_0(tmp_path):
    box = "pp pp ff\n-5.039 5.039\n1e-3 7.123456789012345\n-1 1.5"
    path = saved(tmp_path, dump(["1 1 5.5 2 1.5 3 -40 0.5", "2 1 -5.039 0 -1 0 0 1e-9"],
                                "id type x y z vx vy vz", box=box))
    found = imported(path)
    assert [float(word) for word in found.size.split()] == [10.078, 7.123456789012345 - 1e-3, 2.5]
    assert "regions" not in found.sections and "warning" not in found.notes
    assert "-5.039 0.001 -1 in the file" in found.notes
    expected = np.array([[0.461, 1.999, 2.5], [0, 7.121456789012345, 0]])
    assert found.table.vector() == approx(expected, abs=1e-14)
    assert found.table["z"][0] < 2.5 and found.table.vector("v").tolist() == [[3, -40, 0.5], [0, 0, 1e-9]]
    assert imported(saved(tmp_path, "x,y\n1e-9,5\n4e-9,5\n")).size.split() == [repr(4e-9 - 1e-9)] * 2


MOTIONS = {"built in": "[rule]\nheading = direction()\n\n[observe]\nstep = 1\n",
           "move": "[rule.a]\nheading = direction()\nmove = 0.1 * heading\n", "step": "[rule]\nstep = 0.1\n",
           "velocity": "[rule]\nmove = velocity\n"}


@pytest.mark.parametrize("suffix, motion", list(itertools.product([".gsd", ".lammpstrj", ".xyz"], MOTIONS)))
def test_export_writes_only_a_true_velocity_and_import_reads_it_back(tmp_path, suffix, motion):
    scale, random = 1e9 / 7 if motion == "step" else 1e-9 / 7, np.random.default_rng(6)
    size, heading, speed = SIZE * scale, np.eye(3, dtype="f4")[[0, 1, 2, 0]], np.float32([1, 2, 3, 4]) * 5
    points, own = random.uniform(0, size, (4, 3)), np.float32(random.normal(0, scale, (4, 3)))
    columns = {"heading": heading, "speed": speed, **({"velocity": own} if motion == "velocity" else {})}
    path = write(tmp_path / "run", size, REGIONS, points, 8, columns=columns, rules=MOTIONS[motion],
                 dt=0.125e-9)
    with h5py.File(path, "r+") as file:
        file["afflate/remainders/_move/x"] = speed
    out = tmp_path / f"run{suffix}"
    call("export", path, "-o", out)
    expected = {"built in": heading * speed[:, None], "velocity": own}.get(motion)
    if suffix == ".gsd":
        with gsd.hoomd.open(out) as frames:
            assert (frames[0].configuration.step, frames[0].log["afflate/time"]) == (8, 1e-9)
            assert (frames[0].particles.velocity == (0 if expected is None else expected)).all()
    else:
        text = out.read_text()
        assert "Time=1e-09\n" in text or text.startswith("ITEM: TIME\n1e-09\nITEM: TIMESTEP\n8\n")
        assert (" vx " in text or ":velo:" in text) == (expected is not None)
    assert b"_move" not in out.read_bytes()
    found = imported(out)
    assert [float(word) for word in found.size.split()] == list(size)
    assert found.table.vector() == approx(points, abs=1e-6 * scale * (suffix == ".gsd"), rel=0)
    if motion == "velocity":  # it stands in for the headings, which that model does not use
        heading = own / np.linalg.norm(own, axis=1, keepdims=True)
    assert found.table.vector("h") == approx(heading, abs=1e-6) and list(found.table["speed"]) == list(speed)
    assert np.array_equal(np.float32(found.table.vector("velocity_")), [] if expected is None else expected)


def test_an_imported_gas_flies_on_in_its_own_units(tmp_path):
    random, low = np.random.default_rng(7), np.array([-3e-9, 1e-9, 0])
    size, dt = SIZE * 1e-9, 2e-15
    points, velocity = random.uniform(0, size, (30, 3)), random.normal(0, 2e4, (30, 3))
    box = "pp pp pp" + "".join(f"\n{a} {b}" for a, b in zip(low, low + size))
    rows = [" ".join(map(str, row)) for row in np.c_[points + low, velocity]]
    found = imported(saved(tmp_path, dump(rows, "x y z vx vy vz", box=box)))
    run = Run(simulate(tmp_path, found.sections + f"[run]\ndt = {dt}\nunit = s\nticks = 100\n[attributes]\n"
                       "velocity = vec(0, 0, 0)\n[trace]\nsample = 30\n"))
    assert run.units == run[-1].units == run.tracks.units and run[-1].time == near(100 * dt)
    assert run.tracks.unwrapped()[-1] == approx(points + 100 * dt * velocity, abs=1e-14)
    assert post("stats", run.path)["time"][-1] == near(100 * dt)
    call("export", run.path, "-o", tmp_path / "run.xyz")
    again = imported(tmp_path / "run.xyz")
    assert again.size == found.size and again.table.vector("velocity_") == near(velocity)
    assert again.table.vector() == approx((points + 100 * dt * velocity) % size, abs=1e-14)
