"""Overrides, keys, names and starts that would not do what the user meant."""

import re

import h5py
import jobs
import launch
import pytest

TWO = """
[space]
regions = 8 8
[run]
ticks = 5
[population.birds]
density = 1
speed = 0.5
[population.foxes]
density = 1
speed = 0.5
[attributes]
energy = 1
[observe]
energy = energy
"""
FLOCK = TWO + "[neighbours]\nflock = other.heading\n[rule]\nheading = heading + flock\n"


def overrides(*settings):
    return [f"--set={setting}" for setting in settings]


def plan(folder, config, *settings, arguments=(), **options):
    (folder / "a.ini").write_text(config)
    return launch.afflate("plan", folder / "a.ini", *overrides(*settings), *arguments, **options)


@pytest.mark.parametrize("more, settings, cause", [
    ("", ["rule.birds.step=0.5"], "the file has no [rule.birds]"),
    ("[rule.foxes]\n", ["rule.BIRDS.step=0.5"], "the file has no [rule.BIRDS]"),
    ("", ["rule.bird.step=0.5"], "did you mean 'birds'"),
    ("[rule.birds]\n[rule.foxes]\nstep = 0\n", [], "a.ini:19: nobody follows [rule]"),
    ("", ["attributes.enrgy=2"], "did you mean 'energy'"),
    ("", ["attributes.Energy=2"], "did you mean 'energy'"),
    ("", ["attributes.age=2", "attributes.energies=2"], "did you mean 'energy'"),
    ("", ["observe.enregy=2"], "did you mean 'energy'"),
    ("", ["population.fox.density=1"], "did you mean 'foxes'"),
    ("[population.wolf]\ncount = 1\n", ["population.wolves.count=1"], "did you mean 'wolf'"),
    ("[field.fly]\nstart = 1\n", ["field.flies.start=2"], "did you mean 'fly'")])
def test_a_slip_is_refused(tmp_path, more, settings, cause):
    assert cause in jobs.the_error(plan(tmp_path, FLOCK + more, *settings, status=2).stderr)


def test_a_rule_for_nobody_is_refused_from_an_override_too(tmp_path):
    result = jobs.run(tmp_path, "--set=rule.step=0", config=TWO + "[rule.birds]\n[rule.foxes]\n", ranks=2,
                      status=2)
    assert "--set:1: nobody follows [rule]" in jobs.the_error(result.stderr)
    assert not (tmp_path / "out").exists()


def test_overrides_still_add_what_is_plainly_new(tmp_path):
    new = overrides("attributes.load1=1", "attributes.load2=2", "observe.load=load2",
                    "population.owls.count=1", "rule.birds.step=0.25")
    out = launch.simulate(tmp_path, TWO, *new)
    last = {row["name"]: (float(row["mean_speed"]), float(row["load"]))
            for row in jobs.rows(out, "populations.csv")}
    assert last == {"birds": (0.25, 2), "foxes": (0.5, 2), "owls": (1, 2)}


@pytest.mark.parametrize("character", "\x7f\x85\u2028\u2029\ufdd0\ufffe\uffff\U0001fffe")
def test_a_name_that_other_programs_cannot_show_is_refused(tmp_path, character):
    error = plan(tmp_path, TWO + f"[population.a{character}b]\ncount = 1\n", status=2).stderr
    assert "a.ini:16: " in error and f"U+{ord(character):04X}" in error


def test_other_names_pass(tmp_path):
    assert "é\u2027魚\ufffd🐟: 1" in plan(tmp_path, TWO + "[population.é\u2027魚\ufffd🐟]\ncount = 1\n").stdout


KEYS = {"slowing": 0.5, "floor": 0.3, "alignment": 0.2, "scatter": 0.1}
RULES = "[rules]\n" + "".join(f"{key} = {value}\n" for key, value in KEYS.items())


@pytest.mark.parametrize("model, idle", [
    ("[rule]\nstep = 0.5", {"slowing", "floor"}),
    ("[rule]\nmove = 0.1 * heading", {"slowing", "floor"}),
    ("[rule]\nheading = direction()", {"alignment", "scatter"}),
    ("[rule]\nheading = direction()\nmove = 0.5 * heading", set(KEYS)),
    ("[rule]\nmove = 0.1 * direction()", set(KEYS)),
    ("[rule]\nmove = 0.1 * wind", {"slowing", "floor"}),
    ("refraction = 1\n[rule]\nstep = 0.5", set()),
    ("[rule]\nold = move\nheading = old + direction()\nstep = step / 2", set()),
    ("[rule]\nmove = move / 2", set()),
    ("[rule.birds]\nstep = 0.5", set())])
def test_keys_are_called_idle_just_where_they_leave_the_motion_alone(tmp_path, model, idle):
    def positions(*settings):
        result = jobs.run(tmp_path, "--force", *overrides(*settings), config=TWO + RULES + model)
        found = jobs.datasets(tmp_path / "out/snapshots/snapshot_000005.h5")
        return found["5/particles/afflates/position/x"], result.stderr

    reference, warnings = positions()
    assert set(re.findall(r"rules\.(\w+)", warnings)) == idle
    for group in {"slowing", "floor"}, {"alignment", "scatter"}:
        assert (positions(*(f"rules.{key}=0" for key in group))[0] == reference) == (group <= idle)


def test_a_population_s_own_idle_key_is_named(tmp_path):
    [line] = plan(tmp_path, TWO + RULES + "[rule.birds]\nstep = 0.5", "population.birds.slowing=2",
                  "population.foxes.floor=0").stderr.splitlines()
    assert line.endswith("have no effect: rules.floor, population.birds.slowing")


CROWD = "[space]\nregions = 64 64\n[run]\nticks = 1\n[population.a]\n"
ONE_REGION = "count = 1e6\nmin = 4 4\nmax = 5 5\n"
PAIRS = "[neighbours]\ns = 1\n[rule]\npta = sin(s)\n"


def pairs_in(text):
    return [float(number) for number in re.findall(r"so crowded that a tick tests about (\S+) pairs", text)]


@pytest.mark.parametrize("model, pairs", [
    (ONE_REGION + PAIRS, [1e6**2]),
    (ONE_REGION + "slowing = 1\n[ambient]\nsampling = neighbours", [1e6**2]),
    ("density = 2000\n" + PAIRS, [64**2 * 2000 * 9 * 2000]),
    ("count = 2e6\nshape = gaussian\nsize = 4\n" + PAIRS, [2e6**2 * 9 / (4 * 3.14 * 4**2)]),
    (ONE_REGION + "slowing = 1", []),
    ("count = 1e6\n" + PAIRS, []),
    (ONE_REGION + "[population.b]\ncount = 9\n" + PAIRS.replace("[rule]", "[rule.b]"), [])])
def test_plan_counts_the_pairs_of_a_crowded_start(tmp_path, model, pairs):
    assert pairs_in(plan(tmp_path, CROWD + model).stderr) == pytest.approx(pairs, rel=0.35)


def test_more_ranks_help_only_if_the_crowd_has_regions_for_them(tmp_path):
    many = ["--ranks", 100]
    assert "50 minutes" in plan(tmp_path, CROWD + ONE_REGION + PAIRS, arguments=many).stderr
    assert plan(tmp_path, CROWD + "density = 2000\n" + PAIRS, arguments=many).stderr == ""


def test_run_warns_before_the_tick_of_a_crowd_from_a_table(tmp_path):
    (tmp_path / "crowd.csv").write_text("x,y\n" + "4.5,4.5\n" * 200_000)
    with jobs.start(tmp_path, config=CROWD + "file = crowd.csv\n" + PAIRS) as job:
        job.wait_until(lambda: "more regions" in job.log.read_text())
    assert pairs_in(job.log.read_text()) == [200_000**2]


@pytest.mark.parametrize("trace, cause", [("sample = 3e7", "trace.sample is 30000000"),
                                          ("sample = 2e7\nlater = 1", "trace.later is 1")])
def test_too_many_to_trace_are_refused_before_memory_is_sought(tmp_path, trace, cause):
    result = jobs.run(tmp_path, config=CROWD + f"count = 2e11\nrate = 1\n[trace]\n{trace}", status=2)
    assert cause in jobs.the_error(result.stderr)


def test_so_are_too_many_from_a_table(tmp_path):
    with h5py.File(tmp_path / "many.h5", "w") as file:
        for axis in "xyz":
            file.create_dataset(axis, (20_000_001,), "f4", chunks=True)
    config = CROWD.replace("64 64", "8192 8192 8192") + "file = many.h5\n[trace]\nsample = 3e7"
    assert "trace.sample is 30000000" in jobs.the_error(jobs.run(tmp_path, config=config, status=2).stderr)
