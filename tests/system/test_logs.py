"""[log.NAME], against snapshots of each tick and against passage times."""

import re

import numpy as np
import pytest

import jobs
from formulas import afflates, table
from launch import PATHS, POST, ROOT, afflate, simulate, summary

TICKS = 12
CELLS = ["sea", "'=1+1, \"x\""]
# The rule keeps in attributes what the logs read by themselves. Walls turn headings after the rule.
PLAIN = f"""
[space]
regions = 8 6
boundary = periodic open
[run]
ticks = {TICKS}
[population.sea]
count = 500
speed = 0.2 0.6
[population.=1+1, "x"]
count = 100
[walls]
clearance = length(position - vec(4, 3)) - 1.5
contact = reflect
[attributes]
aim = heading
went = 0 * heading
felt = 0 * heading
age = 0
[global]
everyone = count()
[neighbours]
near = 1
push = -offset * (1 + other.age) * near
[field.food]
start = 2 + sin(position.x)
[rule]
turn = uniform() - 0.5 + 0.001 * push.x
heading = rotate(heading, turn)
aim = heading
went = move
felt = vec(push.x, food)
age = age + 1
dies = uniform() < 0.03
divides = uniform() < 0.05
[output]
snapshot_every = 1
stats_every = 1
checkpoint_every = 4
"""
MODEL = PLAIN + """
[log.all]
at = position
when = 1
kind = population
heading = heading
move = move
push = push
food = food
near = near
age = age
everyone = everyone
own = id
ahead = food(position + heading / 2)
[log.ends]
when = dies or divides or escapes
dies = dies
divides = divides
escapes = escapes
[log.some-2]
when = uniform() < 0.25
ambient = density + length(grad(food)) + food(position + heading / 2) + clearance
undefined = -sqrt(-age)
"""


def logs(out):
    return {path.name: path.read_bytes() for path in (out / "logs").iterdir()}


def columns(rows, *names):
    return np.array([[row[name] for name in names] for row in rows], np.float32).astype(float)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("logs"), MODEL, env={"AFFLATE_SIMD": "scalar"})


def test_each_row_is_what_the_snapshots_round_its_tick_say(whole):
    every, ends, turned = jobs.rows(whole, "logs/all.csv"), jobs.rows(whole, "logs/ends.csv"), 0
    stats, lost_count = table(whole), 0
    assert list(every[0])[:5] == ["tick", "id", "at_x", "at_y", "kind"]
    keys = [(int(row["tick"]), int(row["id"])) for row in every]
    assert keys == sorted(keys) and keys[-1][0] == TICKS - 1
    for tick in range(TICKS):
        before, after = afflates(whole, tick), afflates(whole, tick + 1)
        rows = [row for row in every if row["tick"] == str(tick)]
        rows, lost = rows[:len(before["id"])], rows[len(before["id"]):]
        assert [int(row["id"]) for row in rows] == list(before["id"])
        born = 601 + np.arange(*stats["born"][tick:tick + 2], dtype=int)
        assert [int(row["id"]) for row in lost] == list(born[~np.isin(born, after["id"])])
        # These children move as their parents do.
        assert all(row["own"] == row["id"] for row in lost)
        assert all({**row, "id": 0, "own": 0} in [{**old, "id": 0, "own": 0} for old in rows] for row in lost)
        lost_count += len(lost)
        assert [row["kind"] for row in rows] == [CELLS[int(k)] for k in before["population"]]
        np.testing.assert_allclose(columns(rows, "at_x", "at_y"), before["position"][:, :2], atol=2e-6)
        assert (columns(rows, "age").T == before["age"] + 1).all()
        assert (columns(rows, "everyone") == len(rows)).all()
        stays, old = np.isin(before["id"], after["id"]), np.isin(after["id"], before["id"])
        for names, kept in [(("heading_x", "heading_y"), "aim"), (("move_x", "move_y"), "went"),
                            (("push_x", "food"), "felt")]:
            assert (columns(rows, *names)[stays] == after[kept][old]).all()
        turned += (after["aim"] != after["heading"][:, :2]).any(axis=1).sum()
        gone = [row for row in ends if row["tick"] == str(tick) and "1" in (row["dies"], row["escapes"])]
        assert [int(row["id"]) for row in gone] == [*before["id"][~stays], *(int(row["id"]) for row in lost)]
    assert turned > 20 and lost_count > 5
    died, born, escaped = columns(ends, "dies", "divides", "escapes").sum(axis=0)
    assert (died, born) == (stats["died"][-1], stats["born"][-1]) and 50 < escaped == stats["escaped"][-1]
    some = jobs.rows(whole, "logs/some-2.csv")
    assert 0.22 < len(some) / len(every) < 0.28 and {row["undefined"] for row in some} == {"nan"}


def test_logs_leave_the_run_as_it_was(whole, tmp_path):
    plain = simulate(tmp_path, PLAIN)
    assert summary(plain)["digest"] == summary(whole)["digest"] and not (plain / "logs").exists()


def test_passage_times_and_sums_that_only_a_log_reads(tmp_path):
    out = simulate(tmp_path, """
        [space]
        size = 20 10
        boundary = open periodic
        [run]
        dt = 0.5
        ticks = 200
        [population.sea]
        count = 300
        [attributes]
        velocity = vec(sign(normal()) * (0.25 + uniform() / 4), 0)
        [neighbours]
        within = 1
        near = 1
        [log.exits]
        when = escapes
        [log.start]
        when = tick == 0
        near = near
        [output]
        snapshot_every = 200
        """)
    start, exits = afflates(out, 0), table(out, "logs/exits.csv")
    x, v = start["position"][:, 0], start["velocity"][:, 0]
    order = np.argsort(exits["id"])
    assert list(exits) == ["tick", "time", "id"] and list(exits["id"][order]) == list(start["id"])
    assert (exits["time"][order] == np.floor(np.where(v > 0, 20 - x, -x) / v / 0.5) * 0.5).all()
    offsets = start["position"][:, None, :2] - start["position"][None, :, :2]
    offsets[..., 1] = (offsets[..., 1] + 5) % 10 - 5
    near = (np.linalg.norm(offsets, axis=2) < 1).sum(axis=1) - 1
    assert (table(out, "logs/start.csv")["near"] == near).all()


def test_a_resumed_run_and_a_branch_have_the_same_rows(whole, tmp_path):
    out = simulate(tmp_path, MODEL, "--set=run.ticks=6", threads=2, env={"AFFLATE_SIMD": PATHS[-1]})
    with (out / "logs/ends.csv").open("a") as file:
        file.write("6,1,1,0,0\n7,2,")
    (out / "logs/some-2.csv").write_text("".join((out / "logs/some-2.csv").read_text().splitlines(True)[:-2]))
    changed = jobs.run(tmp_path, "--resume", "--set=log.ends.when=dies", config=MODEL, status=2)
    assert "log.ends.when was" in jobs.the_error(changed.stderr)
    warnings = jobs.run(tmp_path, "--resume", config=MODEL).stderr
    assert re.findall(r"(\S+)\.csv lacks 2 of the \d+ rows before tick 6", warnings) == [f"{out}/logs/some-2"]
    assert warnings.count("lacks") == 1
    assert all(logs(out)[name] == logs(whole)[name] for name in ("all.csv", "ends.csv"))
    branch = simulate(tmp_path, re.sub(r"(count|speed) = .*\n", "", MODEL),
                      f"--set=run.start={whole}/snapshots/snapshot_000005.h5", name="branch")
    for name in ("logs/all.csv", "logs/ends.csv"):
        assert jobs.rows(branch, name) == [row for row in jobs.rows(whole, name) if int(row["tick"]) >= 5]


def test_a_tick_of_more_rows_than_are_gathered_at_once(tmp_path):
    wide = "".join(f"c{i} = {i}\n" for i in range(200))
    out = simulate(tmp_path, "[space]\nregions = 16 16\n[run]\nticks = 1\n[population.sea]\ncount = 3000\n"
                   f"[log.wide]\nwhen = 1\n{wide}", ranks=2)
    ids = [line.split(",", 2)[1] for line in (out / "logs/wide.csv").read_text().splitlines()[1:]]
    assert ids == [str(int(each)) for each in afflates(out, 1)["id"]]


SMALL = "[space]\nregions = 4 4\n[run]\nticks = 2\n[population.sea]\ncount = 5\n"


def test_a_log_is_guarded_and_replaced_and_a_users_files_are_not(tmp_path):
    model, out = SMALL + "[log.a]\nwhen = tick == 0\nx = position.x\ny = position.y\n", tmp_path / "out"
    log = out / "logs/a.csv"
    out.mkdir()
    for mine in log.parent, log:
        mine.parent.mkdir(exist_ok=True)
        mine.write_text("mine")
        assert f"{mine} is not" in jobs.run(tmp_path, "--force", config=model, status=2).stderr
        assert mine.read_text() == "mine"
        mine.unlink()
    failed = jobs.run(tmp_path, config=SMALL + "[log.old]\nwhen = sqrt(-speed - 1)\n", status=1)
    assert "at tick 0, when is nan" in jobs.the_error(failed.stderr)
    jobs.run(tmp_path, "--resume", config=model)
    assert list(logs(out)) == ["a.csv"]
    assert "logs/a.csv for each" in afflate("plan", tmp_path / "out.ini").stdout
    text = log.read_bytes()
    (out / "logs/copy.csv").write_bytes(text)
    snapshot = out / "snapshots/snapshot_000002.h5"
    assert "a result of a run" in afflate("select", snapshot, "--sample", 1, "--file", log, status=2).stderr
    assert "a result of a run" in afflate("sweep", out, "-o", log, program=POST, status=2).stderr
    reads_it = SMALL.replace("count = 5", f"file = {log}")
    assert "is an input" in jobs.run(tmp_path, "--force", config=reads_it, status=2).stderr
    jobs.run(tmp_path, "--force", config=SMALL)
    assert logs(out) == {"copy.csv": text}


def test_escapes_stays_free_as_a_name(tmp_path):
    model = SMALL + "[parameters]\nescapes = 3\nwhen = 1\n[log.a]\nwhen = when\nn = escapes\n"
    out = simulate(tmp_path, model)
    assert list(table(out, "logs/a.csv")["n"]) == [3] * 10


def test_a_log_reads_a_riders_section(tmp_path):
    arguments = "run", ROOT / "configs/town/rush.ini", "--set=run.ticks=40"
    afflate(*arguments, "--out", tmp_path / "plain")
    afflate(*arguments, "--out", tmp_path / "out", "--set=log.on.when=1", "--set=log.on.riders=riders")
    assert summary(tmp_path / "out")["digest"] == summary(tmp_path / "plain")["digest"]
    assert table(tmp_path / "out", "logs/on.csv")["riders"].max() > 0


@pytest.mark.parametrize("lines, place, advice", [
    ("[log]", "7:2", "as in [log.exits]"),
    ("[log.../a]\nwhen = 1", "7:6", "that of its file"),
    ("[log.a]\nx = 1", "7:6", "needs 'when'"),
    ("[log.a]\nwhen = heading", "8:8", "compare its length"),
    ("[log.a]\nwhen = 1\nid = 2", "9:1", "already has the column 'id'"),
    ("[log.a]\nwhen = 1\nb = heading\nb_x = population", "10:1", "column of the same name"),
    ("[log.a]\nb = 1\nwhen = b", "9:8", "repeat the formula"),
    ("[rule]\nb = 1\nstep = b\n[log.a]\nwhen = b", "11:8", "add it to [attributes]"),
    ("[rule]\ndies = escapes", "8:8", "read it in a [log.NAME]"),
    ("[log.a]\nwhen = escape", "8:8", "did you mean 'escapes'"),
    ("[log.a]\nwhen = riders", "8", "no population rides"),
])
def test_misuse_gets_one_error_with_its_place(tmp_path, lines, place, advice):
    error = jobs.the_error(jobs.run(tmp_path, config=SMALL + lines, status=2).stderr)
    assert f"out.ini:{place}: " in error and advice in error
