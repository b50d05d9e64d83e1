"""What test_python.py runs inside Python, on one rank and on several. All ranks take the same path.

A change is checked against a branch from a snapshot of it, which builds all that follows from the state
anew. Each case that ends in `same_everywhere` leaves its digest, to be compared between the rank counts.
"""

import csv
import json
import os
import pickle
import signal
import threading
from pathlib import Path

import afflate
import h5py
import numpy as np
import pandas
import pytest
from afflate import InputError, RunError, Simulation
from afflate_post import Snapshot
from mpi4py import MPI
from numpy.testing import assert_allclose, assert_array_equal
from python_models import CHAINS, CONFIGS, FLOCK, LIQUID, POND

WORLD = MPI.COMM_WORLD
FOLDER = Path(os.environ["CASES_FOLDER"])
MODELS = {"liquid": LIQUID, "pond": POND, "flock": FLOCK}


@pytest.fixture
def rng():
    return np.random.default_rng(5)


@pytest.fixture
def same_everywhere(request):
    """Checks that a simulation goes on as a branch from it does, and notes its digest."""
    def check(sim, text=None, path=None, **set):
        name = FOLDER / f"{request.node.name}.h5"
        sim.snapshot(name)
        with Simulation(path, text=text, set={"run.start": name, **set}) as branch:
            for ticks in 0, 1, 12:
                sim.step(ticks)
                branch.step(ticks)
                assert sim.digest == branch.digest
                assert repr(sim.stats) == repr(branch.stats)
        digest = sim.digest
        if sim.rank == 0:
            name.with_suffix(".digest").write_text(digest)
        return name
    return check


def started(text, ticks=7, **set):
    sim = Simulation(text=text, set=set)
    sim.step(ticks)
    return sim


def stored(sim, name="now.h5"):
    """Every dataset of a snapshot, remainders included, with the afflates in order of id."""
    sim.snapshot(FOLDER / name)
    found = {}
    with h5py.File(FOLDER / name) as file:
        file.visititems(lambda path, node: found.update({path: node[()]}) if hasattr(node, "shape") else None)
    WORLD.Barrier()
    order = np.argsort(found[f"data/{sim.tick}/particles/afflates/id"])
    is_column = [path for path, values in found.items() if np.shape(values) == order.shape]
    return {path.split("afflates/")[-1]: values[order] if path in is_column else values
            for path, values in found.items()}


def assert_same_files(one, other):
    assert one.keys() == other.keys()
    for name in one:
        assert np.asarray(one[name]).tobytes() == np.asarray(other[name]).tobytes(), name


@pytest.mark.parametrize("model", MODELS)
def test_it_shows_what_afflate_run_wrote(model):
    out = FOLDER.parent / model
    with Simulation(text=MODELS[model]) as sim:
        rows = [sim.stats]
        for _ in range(20):
            sim.step()
            rows.append(sim.stats)
        assert sim.digest == json.loads((out / "run.json").read_text())["digest"]
        snapshot = Snapshot(out / "snapshots/snapshot_000020.h5")
        assert (sim.tick, sim.time, sim.populations) == (20, snapshot.time, snapshot.populations)
        order = np.argsort(snapshot.afflates["id"])
        for name in sim.afflates:
            assert_array_equal(sim.afflates[name], snapshot.column(name)[order], strict=True)
        for name in ["count", "density", "wind", "gradient/y"] + ["scent", "crowd"] * (model == "pond"):
            assert_array_equal(sim.fields[name], snapshot.field(name))
        table = sim.afflates.to_pandas()
        assert_array_equal(table["position_y"], snapshot.column("y")[order])
    with open(out / "stats.csv") as file:
        written = list(csv.DictReader(file))
    assert list(written[0]) == list(pickle.loads(pickle.dumps(rows[3])))
    assert_array_equal(pandas.DataFrame(rows), [[*map(float, r.values())] for r in written])


def test_each_statistic_is_right_when_it_alone_is_read():
    with started(LIQUID) as sim, started(LIQUID) as twin:
        for name in list(sim.stats):
            sim.step()
            twin.step()
            assert_array_equal(sim.stats[name], dict(twin.stats)[name])


@pytest.mark.parametrize("model", MODELS)
def test_reading_and_writing_back_changes_no_bit(model):
    with started(MODELS[model]) as sim, started(MODELS[model]) as twin:
        for view in sim.afflates, sim.local:
            for name in view.keys()[1:]:
                values = view[name]
                view[name] = values.astype(float) if values.dtype == np.float32 else values
        for name in sim.parameters:
            sim.parameters[name] = sim.parameters[name]
        if "scent" in sim.fields:
            sim.fields["scent"] = sim.fields["scent"]
        sim.step(9)
        twin.step(9)
        ours, theirs = stored(sim), stored(twin)
        assert model == "flock" or any(np.any(ours[name]) for name in ours if "remainders" in name)
        assert_same_files(ours, theirs)


@pytest.mark.parametrize("model", MODELS)
def test_setting_columns(model, rng, same_everywhere):
    with started(MODELS[model]) as sim:
        count, dimensions = sim.afflates["position"].shape
        ids = sim.afflates["id"]
        places = sim.afflates["position"][rng.permutation(count)]
        news = {"position": places, "speed": rng.uniform(0.1, 0.3, count), "weight": rng.uniform(0, 9, count),
                "pta": rng.uniform(-1, 1, count),
                "population": rng.integers(len(sim.populations), size=count)}
        news.update({name: rng.normal(0, 0.1, sim.afflates[name].shape) for name in sim.afflates.keys()[7:]})
        for name, values in news.items():
            sim.afflates[name] = values
        sim.afflates["heading"] = headings = rng.normal(0, 5, (count, dimensions))
        for name, values in {**news, "id": ids}.items():
            assert_array_equal(sim.afflates[name], values.astype(sim.afflates[name].dtype))
        assert_allclose(sim.afflates["heading"], headings / np.linalg.norm(headings, axis=1)[:, None], 1e-6)
        ways = sim.afflates["velocity" if "velocity" in news else "heading"]
        order = np.linalg.norm((ways / np.linalg.norm(ways, axis=1)[:, None]).mean(0))
        assert sim.stats["order"] == pytest.approx(order, abs=1e-6)
        assert sim.fields["count"].sum() == count
        same_everywhere(sim, MODELS[model])


def test_a_change_to_a_nameless_copy_is_refused():
    changes = ["{}[0] = 1", "{}[0] += 1", "{}[:1] += 1", "{}[...][:1] += 1", "{}.T[0] = 1", "{}.fill(1)"]
    with started(POND) as pond, started(CHAINS.replace("rest", "0")) as chains:
        for place in ('pond.afflates["position"]', 'pond.local["speed"]', 'pond.fields["scent"]',
                      'pond.fields["wind"]', 'pond.parameters["drift"]', 'chains.bonds["a"]'):
            for change in changes:
                names = {"pond": pond, "chains": chains}
                with pytest.raises(InputError, match="only a copy"):
                    exec(change.format(place), names)
                for named in place, place + "[:]":
                    exec(f"values = {named}; values[:] = 0; {change.format('values')}", names)
                    assert names["values"].max() == 1
        with pytest.raises(InputError, match="bonds cannot be set"):
            chains.bonds["a"] = 1
        speeds = pond.afflates["speed"]
        pond.afflates["speed"] *= 0.5
        assert_array_equal(pond.afflates["speed"], speeds / 2)
        assert type(speeds.sum()) is np.float32 and repr(speeds).startswith("array(")
        assert {type(speeds + 1), type(pickle.loads(pickle.dumps(speeds)))} == {np.ndarray}


def test_a_new_value_clears_its_own_remainder_alone():
    with started(LIQUID) as sim:
        before = stored(sim)
        for name in "position", "velocity":
            values = sim.afflates[name]
            values[::2, 0] += 0.01
            sim.afflates[name] = values
        after = stored(sim)
    remainders = [name for name in before if "remainders" in name]
    assert len(remainders) == 6
    for name in remainders:
        assert before[name][::2].any()
        before[name][::2] *= not name.endswith("x")
        assert_array_equal(after[name], before[name])


def test_positions_wrap_and_populations_have_names():
    with started(FLOCK) as sim:
        sim.afflates["position"] = [-0.5, 16 * 3 + 2]
        assert (sim.afflates["position"] == [15.5, 2]).all() and sim.stats["max_count"] == len(sim.afflates)
        sim.afflates["position"] = [-1e-30, 16]
        assert (sim.afflates["position"] < 16).all()
    with started(POND) as sim:
        names = np.where(sim.afflates["id"] % 3, "fish", "Spring")
        sim.afflates["population"] = names
        assert_array_equal(sim.afflates["population"], names == "Spring")


def test_a_speed_below_the_grain_still_moves(same_everywhere):
    with started(FLOCK, **{"rule.heading": "vec(1, 0) + 0 * noise * flock"}) as sim:
        sim.afflates["speed"] = 1e-8
        before = sim.afflates["position"]
        sim.step(100)
        assert_allclose((sim.afflates["position"] - before)[:, 0], 1e-6, atol=2**-24)
        same_everywhere(sim, FLOCK, **{"rule.heading": "vec(1, 0) + 0 * noise * flock"})


def test_local_columns_need_no_other_rank(same_everywhere):
    with started(LIQUID) as sim:
        ids, position = sim.afflates["id"], sim.afflates["position"]
        own = sim.local["id"]
        assert_array_equal(np.sort(np.concatenate(WORLD.allgather(own))), ids)
        # In turns, so that any message would wait for ever.
        for rank in range(sim.ranks):
            if rank == sim.rank:
                assert_array_equal(sim.local["position"], position[np.searchsorted(ids, own)])
                sim.local["position"] = position[::-1][np.searchsorted(ids, own)]
                sim.local["weight"] = own
                assert_array_equal(sim.local["weight"], own)
                with pytest.raises(InputError, match="must have the shape"):
                    sim.local["pta"] = np.zeros(len(own) + 1)
            WORLD.Barrier()
        assert_array_equal(sim.afflates["position"], position[::-1])
        same_everywhere(sim, LIQUID)


def test_a_bad_value_changes_nothing():
    with started(POND) as sim:
        before, fifth = stored(sim), sim.afflates["id"][4]
        sound = {"position": [8, 8]}
        for name, value, words in [
                ("position", [16, 8], "outside the space"), ("position", [8, np.nan], "outside the space"),
                ("position", [8, 1e300], "outside the space"), ("position", [0.1, 0.1], "inside a wall"),
                ("heading", 0, "not zero"), ("heading", np.inf, "finite"), ("speed", 1.5, "region a tick"),
                ("speed", -1, "from 0 to"), ("weight", 2e9, "from 0 to"), ("pta", np.nan, "from -1 to 1"),
                ("age", 1e39, "finite")]:
            values = np.full(sim.afflates[name].shape, 8 if name == "position" else 0.5, float)
            values[[-1, 4]] = value
            with pytest.raises(InputError, match=f"^afflate {fifth} cannot .*{words}"):
                sim.afflates[name] = values
            with pytest.raises(InputError, match=f"^the new afflate of row 4 .*{words}"):
                sim.add("fish", **{"position": np.full((len(values), 2), 8), name: values})
        for name, values, words in [
                ("speed", np.zeros(3), "shape"), ("heading", np.ones((len(sim.afflates), 3)), "shape"),
                ("heading", 1, "shape"), ("id", sim.afflates["id"], "cannot be set"),
                ("speed", "1", "numbers"),
                ("speed", None, "numbers"), ("speed", 1j, "numbers"), ("sped", 0, "did you mean 'speed'"),
                ("speed", np.ma.masked_all(len(sim.afflates)), "none missing"), ("population", 2, "index"),
                ("population", 256, "whole"), ("population", 0.5, "whole"), ("population", "fsh", "'fish'")]:
            with pytest.raises(InputError, match=words):
                sim.afflates[name] = values
        for call, words in [
                (lambda: sim.add("fsh", **sound), "did you mean 'fish'"),
                (lambda: sim.add("fish", **sound, id=4), "cannot be set"),
                (lambda: sim.add("fish", [[8, 8, 8]]), "shape"), (lambda: sim.add(2, **sound), "index"),
                (lambda: sim.afflates[["id", "speed"]], "one name"), (lambda: sim.snapshot(3), "a path"),
                (lambda: sim.afflates[sim.afflates["age"] > 0], "one name"),
                (lambda: sim.parameters[["L"]], "one name"), (lambda: sim.fields[:], "one name"),
                (lambda: Simulation(text=POND, set={"parameters": {"L": 3}}), "SECTION.KEY"),
                (lambda: sim.remove([fifth, 10**6]), "afflate 1000000 cannot be removed"),
                (lambda: sim.remove([-1]), "whole"), (lambda: sim.remove([1.5]), "whole"),
                (lambda: sim.remove(sim.afflates["age"] > 0), "not a mask"),
                (lambda: sim.step(-1), "whole number"), (lambda: sim.step(0.5), "whole number"),
                (lambda: sim.step(2**60), "limit"), (lambda: sim.stats["ordr"], "did you mean 'order'"),
                (lambda: sim.fields.__setitem__("scent", np.nan), "finite"),
                (lambda: sim.fields.__setitem__("scent", np.zeros(16)), "shape"),
                (lambda: sim.fields.__setitem__("crowd", 0), "cannot be set"),
                (lambda: sim.fields.__setitem__("count", 0), "cannot be set")]:
            with pytest.raises(InputError, match=words):
                call()
        for name, value, words in [
                ("L", 20, "fixed the space"), ("R", 6, "fixed the space, through walls.clearance"),
                ("stock", 10, "fixed the start, through population.fish.count"),
                ("youth", 2, "fixed the start, through attributes.age"),
                ("first", 2, "fixed the start, through field.scent.start"), ("spread", -1, "diffusion"),
                ("slow", np.inf, "finite"), ("drift", [0, -1e39], "finite"),
                ("spread", np.nan, "nan"), ("spread", [1, 2], "1 number, not 2"), ("drift", 1, "2 numbers"),
                ("scale", 0, "must be finite"), ("sprad", 1, "did you mean 'spread'")]:
            with pytest.raises(InputError, match=f"'{name}'.*{words}"):
                sim.parameters[name] = value
        for owner, name in (sim, "dt"), (sim, "spread"), (sim.parameters, "spread"), (sim.local, "speed"):
            with pytest.raises(AttributeError, match=f"cannot set .{name}"):
                setattr(owner, name, 0.5)
        assert len(sim.add(0, [], heading=[])) == 0
        assert_same_files(stored(sim), before)
        with started(POND, 12) as twin:
            sim.step(np.float32(5))
            assert sim.digest == twin.digest


@pytest.mark.parametrize("model, news", [
    ("flock", {"noise": 0.05}), ("flock", {"reach": 2.5}), ("liquid", {"depth": 0.5, "cooling": 0}),
    ("liquid", {"T": 3}),
    ("pond", {"spread": 9, "drift": [0.01, -0.02], "flow": 3, "scale": 0.25}),
    ("pond", {"spread": 0, "slow": 0.1})],
    ids=lambda value: value if isinstance(value, str) else "-".join(value))
def test_setting_parameters(model, news, same_everywhere):
    """Among them are changes to the columns, the fields and the size of tile that the model needs."""
    with started(MODELS[model], **{"run.tile_regions": 1}) as sim, started(MODELS[model]) as twin:
        before = sim.digest
        for name, value in news.items():
            sim.parameters[name] = value
            assert_array_equal(sim.parameters[name], value)
        assert sim.digest == before
        sim.snapshot(FOLDER / "set.h5")
        twin.snapshot(FOLDER / "unset.h5")
        changed = {f"parameters.{name}": value for name, value in news.items()}
        in_force = Snapshot(FOLDER / "set.h5").configuration
        digests = []
        for text, set in (in_force, {}), (MODELS[model], changed):
            with started(text, 13, **set, **{"run.start": FOLDER / "unset.h5"}) as branch:
                digests.append(branch.digest)
        same_everywhere(sim, in_force)
        twin.step(13)
        assert digests == [sim.digest] * 2 and sim.digest != twin.digest


def test_parameters_follow_each_other_and_the_tick():
    with started(FLOCK, **{"parameters.noise": "reach / 10 + tick / 100",
                           "parameters.reach": "log(3)"}) as sim:
        sim.parameters["noise"] = sim.parameters["noise"]
        sim.parameters["reach"] = 2
        assert dict(sim.parameters) == {"L": 16, "reach": 2, "noise": 2 / 10 + 7 / 100}


def test_a_branch_says_which_parameters_it_does_not_take_over(capfd):
    with started(FLOCK) as sim:
        sim.parameters["noise"], sim.parameters["reach"] = 0.25, 2
        sim.snapshot(FOLDER / "noisy.h5")
    started(FLOCK, 0, **{"run.start": FOLDER / "noisy.h5", "parameters.reach": 1.5}).close()
    note = "afflate: note: parameters.noise was 0.25 in run.start, and is now the configuration's 0.3\n"
    assert capfd.readouterr().err == note * (WORLD.rank == 0)


@pytest.mark.parametrize("line", ["1 / speed", "length(flock) / speed"])
def test_a_fault_in_observing_spares_the_other_statistics(line):
    with started(FLOCK, **{"observe.slow": line}) as sim:
        sim.afflates["speed"] = 0
        row, order = sim.stats, np.linalg.norm(sim.afflates["heading"].mean(0))
        sim.afflates["speed"] = 0.5
        sim.step()
        assert (row["tick"], row["order"]) == (7, pytest.approx(order, abs=1e-6)) and sim.stats["slow"] > 0
        with pytest.raises(RunError, match="slow is"):
            row["slow"]


def test_inputs_are_found_from_any_folder_and_kept_whole(monkeypatch):
    monkeypatch.chdir(FOLDER)
    if WORLD.rank == 0:
        Path("walled.ini").write_text(FLOCK + "[walls]\nfile = wall.h5:/clearance\n")
        with h5py.File("wall.h5", "w") as file:
            file["clearance"] = np.tile(np.arange(16.0) - 1, (16, 1))
    WORLD.Barrier()
    with Simulation("walled.ini") as sim, started(FLOCK, **{"walls.file": "wall.h5:/clearance"}) as twin:
        monkeypatch.chdir("..")
        sim.parameters["noise"] = twin.parameters["noise"] = 0.1
        twin.afflates["speed"] = 1e-8
        for name in "walled.ini", "wall.h5":
            with pytest.raises(InputError, match="is an input"):
                sim.snapshot(FOLDER / name)
        before = sim.digest
        if WORLD.rank == 0:
            (FOLDER / "wall.h5").unlink()
        WORLD.Barrier()
        for call in (lambda: sim.afflates.__setitem__("speed", 1e-8), lambda: sim.add(0, [8, 8], speed=1e-8),
                     lambda: sim.parameters.__setitem__("noise", 0.2),
                     *[lambda: sim.local.__setitem__("speed", 1e-8)] * (len(sim.local) > 0)):
            with pytest.raises(InputError, match="wall.h5 has changed or is gone"):
                call()
        assert sim.digest == before
        sim.step()


@pytest.mark.skipif(WORLD.size > 1, reason="one process can hold it")
def test_a_start_that_h5py_holds_is_not_called_damaged():
    with started(FLOCK) as sim:
        sim.snapshot(FOLDER / "held.h5")
    with h5py.File(FOLDER / "held.h5", "r+"), pytest.raises(InputError, match="held.h5 is held open"):
        Simulation(text=FLOCK, set={"run.start": FOLDER / "held.h5"})


def test_riders_keep_their_track_and_their_traffic(same_everywhere):
    path = CONFIGS / "town/rush.ini"
    text = path.read_text().replace("0.05", "crawl") + "[parameters]\ncrawl = 0.05\n"
    files = {"model.file": path.with_name("town.json"),
             "population.cars.demand": path.with_name("demand.csv")}
    with started(text, 150, **files) as sim:
        before = stored(sim)
        sim.parameters["crawl"] = 0.5
        after = stored(sim)
        assert any(np.any(before[name]) for name in before if "entries" in name)
        assert_same_files(*({key: each[key] for key in each if "model" in key} for each in (before, after)))
        sim.afflates["position"] = sim.afflates["position"]
        with pytest.raises(InputError, match="keeps to its track"):
            sim.afflates["position"] = [3, 3]
        with pytest.raises(InputError, match="riders"):
            sim.add("cars", [3, 3])
        sim.remove(sim.afflates["id"][::2])
        same_everywhere(sim, text, **files, **{"parameters.crawl": 0.5})


@pytest.mark.parametrize("model", MODELS)
def test_adding_and_removing(model, rng, same_everywhere):
    with started(MODELS[model]) as sim:
        before, ids, places = sim.stats, sim.afflates["id"], sim.afflates["position"]
        gone = rng.choice(len(ids), 40, replace=False)
        sim.remove([*ids[gone], int(ids[gone[0]])])
        sim.remove([])
        assert_array_equal(sim.afflates["position"], np.delete(places, gone, 0))
        added = sim.add(sim.populations[0], places[gone[:30]], weight=50, pta=np.linspace(-1, 1, 30))
        assert len(sim.add(sim.populations[0], places[:0])) == 0
        assert_array_equal(sim.afflates["id"], [*np.delete(ids, gone), *added])
        assert_array_equal(sim.afflates["position"][-30:], places[gone[:30]])
        assert added[0] > ids[-1] and (sim.afflates["weight"][-30:] == 50).all()
        assert len(np.unique(sim.afflates["heading"][-30:], axis=0)) == 30
        assert [sim.stats[key] - before[key] for key in ("afflates", "emitted", "escaped")] == [-10, 30, 40]
        same_everywhere(sim, MODELS[model])


def test_added_afflates_are_those_of_a_population_and_ids_may_be_far_apart():
    with started(POND, 0) as sim, Simulation(text=POND, set={"parameters.stock": 0}) as empty:
        assert empty.afflates["position"].shape == (0, 2) and np.isnan(empty.stats["order"])
        empty.add("fish", sim.afflates["position"])
        assert empty.digest == sim.digest
    with started(FLOCK, 0, **{"run.first_id": 2**62 - 1}) as sim:
        ids, places = sim.afflates["id"], sim.afflates["position"]
        kept = [0, 300, 511]
        sim.remove(set(np.delete(ids, kept).tolist()))
        assert sim.afflates["id"].tolist() == [2**62 - 1 + row for row in kept]
        assert_array_equal(sim.afflates["position"], places[kept])


def test_ids_in_attributes_are_exact(same_everywhere):
    set = {"run.first_id": 2**62 - 1, "attributes.friend": "id", "observe.own": "friend == id"}
    with started(FLOCK, **set) as sim:
        ids = sim.afflates["id"]
        assert_array_equal(sim.afflates["friend"], ids, strict=True)
        friends = [0, ids[0], *ids[2:].tolist()]
        sim.afflates["friend"] = friends
        sim.add("birds", [[1, 1], [2, 2]], friend=2**62 + 1)
        sim.add("birds", [3, 3])
        assert sim.afflates["friend"].tolist() == [*map(int, friends), 2**62 + 1, 2**62 + 1, 2**62 + 513]
        assert sim.stats["own"] == 511 / 515
        for inexact in float(2**62), -1, 0.5:
            with pytest.raises(InputError, match="exact whole numbers"):
                sim.afflates["friend"] = inexact
        same_everywhere(sim, FLOCK, **set)


def test_bonds_are_read_and_kept(same_everywhere):
    table = FOLDER / "bonds.csv"
    if WORLD.rank == 0:
        table.write_text("a,b,rest\n7,2,0.5\n")
    WORLD.Barrier()
    with started(CHAINS, 0, **{"bonds.file": table}) as sim:
        sim.afflates["position"] = 4 + np.random.default_rng(1).uniform(0, 1, (10, 2))
        sim.step(5)
        sim.afflates["position"] = (sim.afflates["position"] - 4.5) % 12  # bonds now cross the edges
        before = sim.digest
        with pytest.raises(InputError, match="afflate 4 cannot be .* from afflate 3: they have a bond"):
            sim.afflates["position"] = sim.afflates["position"] + 5 * (sim.afflates["id"] == 4)[:, None]
        with pytest.raises(InputError, match="afflate 8 cannot be removed: it has a bond"):
            sim.remove([9, 8])
        assert sim.digest == before
        sim.remove(9)
        sim.add("beads", [1, 1])
        sim.parameters["stiffness"] = 3
        pairs = [(1, 2), (2, 3), (2, 7), (3, 4), (5, 6), (6, 7), (7, 8)]
        assert list(zip(sim.bonds["a"], sim.bonds["b"])) == pairs
        assert_array_equal(sim.bonds["rest"], [np.nan, np.nan, 0.5, *[np.nan] * 4])
        assert sim.stats["links"] == 2 * len(pairs) / 10
        same_everywhere(sim, CHAINS, **{"bonds.file": table, "parameters.stiffness": 3})
    with started(FLOCK) as sim:
        assert {name: len(values) for name, values in sim.bonds.items()} == {"a": 0, "b": 0}


def test_setting_a_field(rng, same_everywhere):
    with started(POND) as sim:
        before = stored(sim)["afflate/remainders/field.scent"]
        scent = sim.fields["scent"]
        scent[0, :8] = rng.uniform(1, 2, (8, 16))
        sim.fields["scent"] = scent[0]
        assert_array_equal(sim.fields["scent"], np.where(sim.fields["clearance"] < 0, 0, scent))
        assert before[0, :8].any()
        before[0, :8] = 0
        assert_array_equal(stored(sim)["afflate/remainders/field.scent"], before)
        same_everywhere(sim, POND)


def test_finished_stops_the_steps_until_a_change_undoes_it():
    with started(FLOCK, 10**9, **{"global.finished": "tick >= 100 * noise"}) as sim:
        sim.step()
        assert sim.finished and sim.tick == 30
        sim.parameters["noise"] = 0.5
        assert not sim.finished
        sim.step(100)
        assert sim.tick == 50


def test_an_interrupt_of_one_rank_stops_all_between_ticks():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts by ignoring it
    with started(FLOCK) as sim:
        if sim.rank == sim.ranks - 1:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            sim.step(10**12)
        with started(FLOCK, sim.tick + 1) as twin:
            sim.step()
            assert sim.digest == twin.digest


def test_failures_raise_on_all_ranks_and_spare_other_simulations():
    with pytest.raises(InputError, match="<text>:.*unknown name 'flok'"):
        Simulation(text=FLOCK.replace("+ flock", "+ flok"))
    with pytest.raises(InputError, match="absent.ini: cannot open"):
        Simulation("absent.ini")
    with started(FLOCK) as other, started(FLOCK, **{"rule.pta": "(tick > 8) * 2"}) as sim:
        with pytest.raises(RunError, match="cannot write"):
            sim.snapshot(FOLDER / "absent" / "a.h5")
        with pytest.raises(RunError, match="at tick 9, pta is 2 for afflate 1,"):
            sim.step(5)
        for call in sim.step, lambda: sim.digest, lambda: sim.local["id"], lambda: sim.stats["order"]:
            with pytest.raises(RunError):
                call()
        other.step()
    for call in sim.step, lambda: sim.afflates["id"], lambda: sim.tick:
        with pytest.raises(InputError, match="closed"):
            call()


@pytest.mark.skipif(WORLD.size == 1, reason="takes several ranks")
def test_ranks_that_disagree_get_an_error_and_go_on():
    with started(FLOCK) as sim, started(FLOCK) as other:
        before, is_odd = sim.digest, sim.rank == 1
        for call in (lambda: sim.step(1 + is_odd), lambda: sim.remove([1 + is_odd]),
                     lambda: sim.afflates.__setitem__("pta", np.zeros(len(sim.afflates) + is_odd)),
                     lambda: sim.afflates.__setitem__("pta", is_odd), lambda: sim.add("birds", [1, is_odd]),
                     lambda: sim.parameters.__setitem__("noise", is_odd),
                     lambda: sim.stats if is_odd else sim.step(), (other if is_odd else sim).step,
                     lambda: sim.stats if is_odd else Simulation(text=FLOCK)):
            with pytest.raises(InputError):
                call()
        assert sim.digest == before


def test_any_communicator_gives_the_same_state():
    half = WORLD.Split(WORLD.rank % 2)
    with Simulation(text=POND, comm=half) as part, started(POND) as whole:
        part.step(7)
        assert (part.ranks, part.rank, part.digest) == (half.size, half.rank, whole.digest)
    half.Free()
    for unfit in half, MPI.DOUBLE, MPI.INFO_NULL:
        with pytest.raises(InputError, match="takes a communicator"):
            Simulation(text=POND, comm=unfit)


@pytest.mark.skipif(WORLD.size > 1, reason="Matplotlib is slow to load")
def test_plots_show_every_afflate():
    with started(POND) as sim:
        for colour in None, "heading", "age", "scent", "wind", sim.afflates["id"] % 2:
            axes = sim.plot(colour=colour)
            dots = np.concatenate([each.get_offsets() for each in axes.collections])
            assert sorted(map(tuple, dots)) == sorted(map(tuple, sim.afflates["position"]))
        assert_array_equal(sim.plot(color="age").collections[0].get_array(), sim.afflates["age"])
        assert_array_equal(sim.plot(color="red").collections[0].get_facecolor(), [[1, 0, 0, 1]])
        assert_array_equal(sim.plot("scent").images[0].get_array(), sim.fields["scent"][0])
        assert [text.get_text().strip() for text in sim.plot().get_legend().texts] == sim.populations


def test_the_version_is_the_librarys():
    assert f"afflate VERSION {afflate.__version__} " in (CONFIGS.parent / "CMakeLists.txt").read_text()
